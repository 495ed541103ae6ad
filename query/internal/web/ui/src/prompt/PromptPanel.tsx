import { useEffect, useRef } from "preact/hooks";
import type { Body } from "../api/source";
import type { Tree } from "../api/tree";
import type { ViewNode } from "../api/types";
import { useShortcut } from "../app/hooks";
import { isReturning } from "../app/memory";
import { navigate } from "../app/route";
import { useReading } from "../conversation/reading";
import { StepCost, useFigures } from "../cost/StepCost";
import { CopyLink, Download } from "../parts/Actions";
import { Icon } from "../parts/Icon";
import { usePaneRole } from "../parts/reach";
import { Notice } from "../parts/Status";
import { Tabs } from "../parts/Tabs";
import { Value, Verbatim } from "../parts/Value";
import { useMark } from "../search/mark";
import { count } from "../text/format";
import { parse } from "../text/json";
import { clockBeside } from "../text/time";
import { ChangeView } from "./ChangeView";
import { Assembled, CallTime } from "./Origin";
import { bodyRef } from "./previous";
import { Request, Response } from "./Sections";
import { readResponse } from "./shape";
import { Masked, WithBody } from "./WithBody";
import { type Prompt, WithSeen } from "./WithSeen";

const tabs = { request: "Request", response: "Response", change: "What changed", raw: "Raw" };
const roles = ["request", "response"] as const;

/** What the model was sent and answered in the call that produced the selected step. */
export function PromptPanel({ tree, call, step }: { tree: Tree; call: ViewNode; step: ViewNode }) {
  const { route, stepLink } = useReading();
  const current = Object.keys(tabs).find((tab) => tab === route.prompt) ?? "request";
  const closed = stepLink(step, { prompt: undefined });
  const figuresOf = useFigures(tree);
  const paneRole = usePaneRole();
  const panel = useRef<HTMLElement>(null);
  useEffect(() => {
    if (!isReturning()) panel.current?.focus();
  }, []);
  useMark(panel, route.mark);
  useShortcut("Escape", () => navigate(closed));
  return (
    <section class="prompt" role={paneRole} aria-label="Prompt" ref={panel} tabIndex={-1}>
      <header>
        <div class="title-row">
          <h2>Prompt</h2>
          <p class="facts">
            <span>Model call {call.at ? `at ${clockBeside(call.at, tree.root.from ?? call.at)}` : ""}</span>
            <StepCost {...figuresOf(call)} />
          </p>
          <span class="spacer" />
          <CopyLink href={stepLink(step)} />
          <a class="quiet" href={closed} aria-label="Close the prompt">
            <Icon name="close" />
          </a>
        </div>
        <div class="tab-row">
          <Tabs
            label="Views of the call"
            tabs={Object.entries(tabs).map(([tab, name]) => ({
              name,
              href: stepLink(step, { prompt: tab }),
              current: tab === current,
            }))}
          />
        </div>
      </header>
      <div key={current} class="prompt-body">
        <CallTime.Provider value={call.at}>
          <Content tab={current} tree={tree} call={call} />
        </CallTime.Provider>
      </div>
    </section>
  );
}

function Content({ tab, tree, call }: { tab: string; tree: Tree; call: ViewNode }) {
  if (tab === "raw") {
    return roles.map((role) => (
      <WithBody key={role} what={role} at={bodyRef(call, role)}>
        {(body) => <Raw role={role} body={body} />}
      </WithBody>
    ));
  }
  if (tab === "response") {
    return (
      <WithBody what="response" at={bodyRef(call, "response")}>
        {(body) => <ReadableResponse body={body} />}
      </WithBody>
    );
  }
  return (
    <WithSeen what="request" at={bodyRef(call, "request")}>
      {(prompt) =>
        tab === "change" ? <ChangeView tree={tree} call={call} prompt={prompt} /> : <ReadableRequest {...prompt} />
      }
    </WithSeen>
  );
}

function ReadableRequest({ body, seen, earlier }: Prompt) {
  return (
    <>
      <Masked body={body} />
      <Assembled earlier={earlier} whole={!seen?.messages.some((message) => message.missing)} />
      {seen ? <Request seen={seen} /> : <Shapeless what="request" body={body} />}
    </>
  );
}

function ReadableResponse({ body }: { body: Body }) {
  const shape = readResponse(parse(body.text));
  return (
    <>
      <Masked body={body} />
      {shape ? <Response shape={shape} /> : <Shapeless what="response" body={body} />}
    </>
  );
}

function Shapeless({ what, body }: { what: string; body: Body }) {
  return (
    <>
      <Notice>This {what} is in no shape that the page knows, so it is shown as it is.</Notice>
      <Value value={parse(body.text) ?? body.text} />
    </>
  );
}

function Raw({ role, body }: { role: (typeof roles)[number]; body: Body }) {
  return (
    <section class={`raw raw-${role} stack tight`}>
      <Masked body={body} />
      <div class="title-row">
        <h3>{tabs[role]}</h3>
        <span class="muted">
          {count(body.bytes.size, "byte")}, {body.withheld.length > 0 ? "after masking" : "checked against its digest"}
        </span>
        <span class="spacer" />
        <Download name={`${role}.json`} content={body.bytes} />
      </div>
      <Verbatim text={body.text} />
    </section>
  );
}
