import { useMemo } from "preact/hooks";
import type { Body } from "../api/source";
import type { Tree } from "../api/tree";
import type { Hunk, ViewNode } from "../api/types";
import { useLoad } from "../app/hooks";
import { useReading } from "../conversation/reading";
import { Diff } from "../parts/Diff";
import { Fold } from "../parts/Fold";
import { Notice, Pending } from "../parts/Status";
import { count, sum } from "../text/format";
import { parse, pretty } from "../text/json";
import { clock } from "../text/time";
import { compare, lineDiff, type MessageRun } from "./compare";
import { previousCall } from "./previous";
import { MessageFold, openMessages, Section } from "./Sections";
import { readRequest } from "./shape";
import { Masked, WithBody } from "./WithBody";

/** What a call's request has that the request before it had not, and the reverse. */
export function ChangeView({ tree, call, body }: { tree: Tree; call: ViewNode; body: Body }) {
  const { source, link } = useReading();
  const previous = useLoad((signal) => previousCall(source, tree, call, signal), []);
  if (!previous.value) return <Pending of={previous} />;
  const { found, skipped } = previous.value;
  if (!found) {
    return (
      <Notice>
        {skipped > 0
          ? `No request was captured for the ${count(skipped, "call")} before this one`
          : "This is the first call of its stream"}
        , so there is nothing to compare it with.
      </Notice>
    );
  }
  return (
    <>
      <Masked body={body} />
      <p class="muted">
        Compared with{" "}
        <a href={link({ step: found.call.id, prompt: "request" })}>
          the call before, at {clock(found.call.at) || "an unknown time"}
        </a>
        {skipped > 0 && `, passing over ${count(skipped, "call")} with no captured request`}.
      </p>
      <WithBody what="earlier request" at={found.request}>
        {(before) => <Comparison before={before} after={body} />}
      </WithBody>
    </>
  );
}

function Comparison({ before, after }: { before: Body; after: Body }) {
  const change = useMemo(() => {
    const [old, now] = [parse(before.text) ?? before.text, parse(after.text) ?? after.text];
    const [oldShape, newShape] = [readRequest(old), readRequest(now)];
    return oldShape && newShape ? compare(oldShape, newShape) : lineDiff(pretty(old), pretty(now));
  }, [before, after]);
  if (Array.isArray(change)) return <Lines name="Body" hunks={change} />;
  // Two masked values are equal whatever they hid.
  const same = (name: string) => (after.withheld.includes(name) ? "withheld, so not compared" : "unchanged");
  return (
    <>
      <Lines name="System prompt" hunks={change.system} same={same("system_prompt")} />
      {change.tools.length === 0 ? (
        <Same name="Tools" note={same("tool_schemas")} />
      ) : (
        <Section name="Tools" note={count(change.tools.length, "change")} open>
          {change.tools.map(({ name, fate, hunks }) => (
            <Fold
              key={name}
              class="boxed flush"
              summary={
                <>
                  <b>{name}</b>
                  <span class="tag">{fate}</span>
                </>
              }
            >
              <Diff hunks={hunks} />
            </Fold>
          ))}
        </Section>
      )}
      <Lines name="Settings" hunks={change.settings} />
      <Messages runs={change.messages} />
    </>
  );
}

function Same({ name, note }: { name: string; note: string }) {
  return (
    <p class="section same">
      <b>{name}</b> <span class="muted">{note}</span>
    </p>
  );
}

function Lines({ name, hunks, same = "unchanged" }: { name: string; hunks: Hunk[]; same?: string }) {
  if (hunks.length === 0) return <Same name={name} note={same} />;
  return (
    <Section name={name} note="changed" open>
      <div class="card">
        <Diff hunks={hunks} />
      </div>
    </Section>
  );
}

function Messages({ runs }: { runs: MessageRun[] }) {
  const tally = (["added", "removed", "kept"] as const).flatMap((fate) => {
    const n = sum(runs.filter((run) => run.fate === fate).map((run) => run.messages.length));
    return n > 0 ? `${n} ${fate}` : [];
  });
  return (
    <Section name="Messages" note={tally.join(", ")} open>
      {runs.map(({ fate, start, messages }) =>
        fate === "kept" ? (
          <p key={`kept ${start}`} class="kept-run sub">
            {count(messages.length, "message")} unchanged
          </p>
        ) : (
          messages.map((message, i) => (
            <MessageFold
              key={`${fate} ${start + i}`}
              message={message}
              place={start + i}
              fate={fate}
              open={messages.length <= openMessages}
            />
          ))
        ),
      )}
    </Section>
  );
}
