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
import { clock } from "../text/time";
import { ChangeView } from "./ChangeView";
import { bodyRef } from "./previous";
import { Request, Response } from "./Sections";
import { readRequest, readResponse } from "./shape";
import { Masked, WithBody } from "./WithBody";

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
            <span>Model call {call.at ? `at ${clock(call.at)}` : ""}</span>
            <StepCost {...figuresOf(call)} />
          </p>
          <span class="spacer" />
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
          <CopyLink href={stepLink(step)} />
        </div>
      </header>
      <div key={current} class="prompt-body">
        {roles.map(
          (role) =>
            (current === role || current === "raw") && (
              <WithBody key={role} what={role} at={bodyRef(call, role)}>
                {(body) => (current === "raw" ? <Raw role={role} body={body} /> : <Readable role={role} body={body} />)}
              </WithBody>
            ),
        )}
        {current === "change" && (
          <WithBody what="request" at={bodyRef(call, "request")}>
            {(body) => <ChangeView tree={tree} call={call} body={body} />}
          </WithBody>
        )}
      </div>
    </section>
  );
}

interface BodyProps {
  role: (typeof roles)[number];
  body: Body;
}

function Readable({ role, body }: BodyProps) {
  const value = parse(body.text);
  const [shape, View] = role === "request" ? [readRequest(value), Request] : [readResponse(value), Response];
  return (
    <>
      <Masked body={body} />
      {shape ? (
        <View shape={shape} />
      ) : (
        <>
          <Notice>This {role} is in no shape that the page knows, so it is shown as it is.</Notice>
          <Value value={value ?? body.text} />
        </>
      )}
    </>
  );
}

function Raw({ role, body }: BodyProps) {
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
