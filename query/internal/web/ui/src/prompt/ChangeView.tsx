import { useMemo } from "preact/hooks";
import type { Tree } from "../api/tree";
import type { EarlierCall, Hunk, ViewNode } from "../api/types";
import { useLoad } from "../app/hooks";
import { useReading } from "../conversation/reading";
import { Diff } from "../parts/Diff";
import { Fold } from "../parts/Fold";
import { Notice, Pending } from "../parts/Status";
import { count, sum } from "../text/format";
import { parse, pretty } from "../text/json";
import { MessageFold, openMessages } from "./Blocks";
import { compare, lineDiff, lookalikes, type MessageRun, messageText } from "./compare";
import type { Message } from "./message";
import { At, CallLink } from "./Origin";
import { previousCall } from "./previous";
import { Plain, Section } from "./Sections";
import { assembleEarlier, type Seen } from "./thread";
import { Masked } from "./WithBody";
import { type Prompt, WithSeen } from "./WithSeen";

interface Props {
  tree: Tree;
  call: ViewNode;
  prompt: Prompt;
}

/** What the model saw in a call and not in the one before, and the reverse. */
export function ChangeView(props: Props) {
  const { seen, earlier } = props.prompt;
  return (
    <>
      <Masked body={props.prompt.body} />
      {seen && earlier[0] ? (
        <SinceContinued prompt={props.prompt} seen={seen} call={earlier[0]} />
      ) : (
        <SincePrevious {...props} />
      )}
    </>
  );
}

function SinceContinued({ prompt, seen, call }: { prompt: Prompt; seen: Seen; call: EarlierCall }) {
  const before = useMemo(() => assembleEarlier(call, prompt.earlier.slice(1)), [prompt]);
  return (
    <>
      <p class="muted">
        This request continues <CallLink call={call} />. What the model saw is assembled from the calls before, and
        compared with what it saw in that one.
      </p>
      <Comparison before={before} after={seen} withheld={prompt.body.withheld} />
    </>
  );
}

function SincePrevious({ tree, call, prompt }: Props) {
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
  const compared = (before: Prompt) => {
    if (!before.seen || !prompt.seen) {
      const text = ({ body }: Prompt) => pretty(parse(body.text) ?? body.text);
      return <Lines name="Body" hunks={lineDiff(text(before), text(prompt))} />;
    }
    return (
      <>
        {before.earlier.length > 0 && (
          <p class="muted">
            That call continued a thread, so what the model saw is assembled from the calls before it.
          </p>
        )}
        <Comparison before={before.seen} after={prompt.seen} withheld={prompt.body.withheld} />
      </>
    );
  };
  return (
    <>
      <p class="muted">
        Compared with{" "}
        <a class="inline" href={link({ step: found.call.id, prompt: "request" })}>
          the call before, <At time={found.call.at} />
        </a>
        {skipped > 0 && `, passing over ${count(skipped, "call")} with no captured request`}.
      </p>
      <WithSeen what="earlier request" at={found.request}>
        {compared}
      </WithSeen>
    </>
  );
}

const unread = "not compared, since the earlier call's cannot be read";

function Comparison({ before, after, withheld }: { before: Seen; after: Seen; withheld: string[] }) {
  const { system, tools, toolsMoved, settings, messages } = useMemo(() => compare(before, after), [before, after]);
  // Two masked values are equal whatever they hid.
  const same = (name: string, note = "unchanged") => (withheld.includes(name) ? "withheld, so not compared" : note);
  return (
    <>
      <Lines name="System prompt" hunks={system} same={same("system_prompt")} />
      {!tools?.length ? (
        <Plain name="Tools" note={tools ? same("tool_schemas", toolsMoved ? "in another order" : undefined) : unread} />
      ) : (
        <Section name="Tools" note={count(tools.length, "change")} open>
          {tools.map(({ name, fate, hunks }) => (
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
      <Lines name="Settings" hunks={settings} />
      <Runs runs={messages} />
    </>
  );
}

function Lines({ name, hunks, same = "unchanged" }: { name: string; hunks?: Hunk[]; same?: string }) {
  if (!hunks?.length) return <Plain name={name} note={hunks ? same : unread} />;
  return (
    <Section name={name} note="changed" open>
      <div class="card">
        <Diff hunks={hunks} />
      </div>
    </Section>
  );
}

function SpaceChange({ message, twin }: { message: Message; twin?: { old: Message; place: number } }) {
  const hunks = useMemo(() => twin && lineDiff(messageText(twin.old), messageText(message)), [message, twin]);
  if (!twin || !hunks) return null;
  return (
    <>
      <p class="sub">Its text differs from that of the removed message {twin.place + 1} only in white space:</p>
      <Diff hunks={hunks} />
    </>
  );
}

function Runs({ runs }: { runs: MessageRun[] }) {
  const twins = useMemo(() => lookalikes(runs), [runs]);
  const tally = (["added", "removed", "kept", "not compared"] as const).flatMap((fate) => {
    const n = sum(runs.filter((run) => run.fate === fate).map((run) => run.messages.length));
    return n > 0 ? `${n} ${fate}` : [];
  });
  return (
    <Section name="Messages" note={tally.join(", ")} open>
      {runs.map(({ fate, start, messages }, n) =>
        fate === "kept" ? (
          <p key={n} class="kept-run sub">
            {count(messages.length, "message")} unchanged
          </p>
        ) : (
          messages.map((message, i) => (
            <MessageFold
              key={`${n} ${i}`}
              message={message}
              place={start + i}
              fate={fate}
              reveal={fate !== "not compared" && messages.length <= openMessages}
            >
              <SpaceChange message={message} twin={twins.get(message)} />
            </MessageFold>
          ))
        ),
      )}
    </Section>
  );
}
