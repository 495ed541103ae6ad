import { useState } from "preact/hooks";
import { isCall, isTool, type Tree } from "../api/tree";
import type { ViewNode } from "../api/types";
import { useLoad } from "../app/hooks";
import { useReading } from "../conversation/reading";
import { Notice, Pending } from "../parts/Status";
import { count, percent } from "../text/format";
import { clockBeside, duration } from "../text/time";
import { gist, stepName } from "./names";
import { type Span, shares, spansOf, ticks } from "./spans";
import { When } from "./When";

const names = { model: "Model", tool: "Tools", subagent: "Subagents", waiting: "Waiting" };

export function Timeline({ tree }: { tree: Tree }) {
  const { source, talks } = useReading();
  // A subagent's end is that of its talk, which may lie beyond the talks known so far.
  const started = tree.steps.flatMap((step) => source.startedBy(step));
  const known = started.every((stream) => !stream.talk || talks.some((talk) => talk.id === stream.talk));
  const all = useLoad(async () => (known ? undefined : source.talks()), [source, known]);
  const enough = known ? talks : all.value;
  return enough ? <Waterfall tree={tree} talks={enough} /> : <Pending of={all} />;
}

function Waterfall({ tree, talks }: { tree: Tree; talks: ViewNode[] }) {
  const { source, stepLink } = useReading();
  const [longestFirst, setLongestFirst] = useState(false);
  const ends = new Map(talks.map((talk) => [talk.id, talk.to ?? 0]));
  const subagentEnd = (step: ViewNode) => Math.max(0, ...source.startedBy(step).map((s) => ends.get(s.talk) ?? 0));
  const spans = spansOf(tree, subagentEnd);
  const from = Math.min(...spans.map((span) => span.from));
  const length = Math.max(...spans.map((span) => span.to)) - from;
  if (spans.length === 0) return <Notice>This talk has no timed model or tool calls.</Notice>;
  const untimed = tree.steps.filter((step) => !step.at && (isCall(step) || isTool(step))).length;
  const share = (ms: number) => percent(ms / (length || 1));
  const rows = longestFirst ? spans.toSorted((a, b) => b.to - b.from - (a.to - a.from)) : spans;
  return (
    <div class="timeline stack">
      {length > 0 && <Shares spans={spans} length={length} />}
      <div class="card waterfall">
        <div class="span-row">
          <label class="check">
            <input type="checkbox" checked={longestFirst} onChange={() => setLongestFirst(!longestFirst)} />
            Longest first
          </label>
          <div class="axis">
            {ticks(from, length).map((at) => (
              <When key={at} at={at} />
            ))}
          </div>
        </div>
        {rows.map(({ step, activity, ...span }) => (
          <a key={step.id} class="span-row" href={stepLink(step)} title={gist(step)}>
            <span class="cut">
              <span class={activity === "model" ? "muted" : "strong"}>{stepName(step)}</span>{" "}
              {tree.failed(step) && <span class="tag bad">failed</span>} <code>{gist(step)}</code>
            </span>
            <span class="track" title={`From ${clockBeside(span.from, 0)}`}>
              <i
                class={tree.failed(step) ? "paint-failed" : `paint-${activity}`}
                style={{ left: share(span.from - from), width: share(span.to - span.from) }}
              />
            </span>
            <span class="took">{span.to > span.from ? duration(span.to - span.from) : "–"}</span>
          </a>
        ))}
      </div>
      <p class="sub">
        A model call is timed from the record before it to its last fragment. A tool is timed from call to result, which
        includes any wait for permission.
        {untimed > 0 && ` Left out for lack of a time: ${count(untimed, "call")}.`}
      </p>
    </div>
  );
}

function Shares({ spans, length }: { spans: Span[]; length: number }) {
  const parts = shares(spans, length).filter(([, ms]) => ms > 0);
  return (
    <>
      <div class="shares" aria-hidden="true">
        {parts.map(([activity, ms]) => (
          <i key={activity} class={`paint-${activity}`} style={{ width: percent(ms / length) }} />
        ))}
      </div>
      <ul class="legend">
        {parts.map(([activity, ms]) => (
          <li key={activity}>
            <i class={`paint-${activity}`} />
            {names[activity]} <b>{duration(ms)}</b> <span class="muted">{Math.round((100 * ms) / length)}%</span>
          </li>
        ))}
      </ul>
    </>
  );
}
