import { Fragment } from "preact";
import { useMemo } from "preact/hooks";
import { titleOf } from "../api/source";
import type { Hit } from "../api/types";
import { useLoad } from "../app/hooks";
import { queryString } from "../app/route";
import { Icon, type IconName } from "../parts/Icon";
import { Marked } from "../parts/Marked";
import { SenderLine } from "../parts/Sender";
import { byteLength } from "../text/format";
import { clock, date } from "../text/time";

export const kinds = new Map<string, [name: string, icon: IconName]>([
  ["message", ["Message", "message"]],
  ["reasoning", ["Reasoning", "thought"]],
  ["call", ["Tool call", "tool"]],
  ["result", ["Result", "list"]],
  ["change", ["Changed file", "file"]],
]);

/** Enough of a match to find it again, and little enough for a link. */
const markLength = 100;

export const origin = ({
  service,
  instance,
  conversation,
  session,
}: Pick<Hit, "service" | "instance" | "conversation" | "session">) =>
  JSON.stringify([service, instance, conversation ?? [session]]);

/** Neighbouring hits of one conversation share a heading. */
function runs(hits: Hit[]): [Hit, ...Hit[]][] {
  const groups: [Hit, ...Hit[]][] = [];
  for (const hit of hits) {
    const last = groups.at(-1);
    if (last && origin(last[0]) === origin(hit)) last.push(hit);
    else groups.push([hit]);
  }
  return groups;
}

export function HitList({ hits, busy }: { hits: Hit[]; busy: boolean }) {
  const groups = useMemo(() => runs(hits), [hits]);
  // A hit has no title, and is of use without one.
  const titles = useLoad(
    async (signal) => {
      const asked = [...new Map(hits.map((hit) => [origin(hit), hit]))].map(
        async ([key, { service, instance, conversation }]) =>
          [key, conversation && (await titleOf({ service, instance, conversation }, signal))] as const,
      );
      return new Map(await Promise.all(asked));
    },
    [hits],
  ).value;
  return (
    <div class="stack" aria-busy={busy}>
      {groups.map((group, i) => {
        const [first] = group;
        return (
          <section key={i} class="card hits">
            <header>
              <h2 class="cut">
                <Marked text={titles?.get(origin(first)) || (first.conversation ?? `Session ${first.session}`)} />
              </h2>
              {first.project && (
                <span class="tag project cut" title="Project">
                  {first.project}
                </span>
              )}
              <SenderLine of={first} />
              {first.conversation === null && (
                <p class="sub">No round names this session yet, so there is no conversation to open.</p>
              )}
            </header>
            {group.map((hit) => (
              <HitRow key={`${hit.session} ${hit.seq} ${hit.row}`} hit={hit} />
            ))}
          </section>
        );
      })}
    </div>
  );
}

/** The server keeps 80 bytes before the first match and 160 after, less up to three for a whole character. */
const [cutBefore, cutAfter] = [77, 157];

function Snippet({ hit: { kind, snippet, matches } }: { hit: Hit }) {
  const { start = 0, end = 0 } = matches[0] ?? {};
  return (
    <span class={kind === "message" || kind === "reasoning" ? "snippet" : "snippet code"}>
      {byteLength(snippet.slice(0, start)) >= cutBefore && "…"}
      {matches.map(({ start, end }, i) => (
        <Fragment key={start}>
          <Marked text={snippet.slice(matches[i - 1]?.end ?? 0, start)} />
          <mark>{snippet.slice(start, end)}</mark>
        </Fragment>
      ))}
      <Marked text={snippet.slice(matches.at(-1)?.end ?? 0)} />
      {byteLength(snippet.slice(end)) >= cutAfter && "…"}
    </span>
  );
}

function HitRow({ hit }: { hit: Hit }) {
  const { service, instance, conversation, session, seq, row, snippet, matches } = hit;
  const [name, icon] = kinds.get(hit.kind) ?? [hit.kind, "note"];
  const content = (
    <>
      <span class="hit-kind">
        <Icon name={icon} />
        <span class="cut">
          {name} <b>{hit.tool}</b>
        </span>
      </span>
      <Snippet hit={hit} />
      <time class="took">{hit.time ? `${date(hit.time)}, ${clock(hit.time)}` : "No time"}</time>
    </>
  );
  if (conversation === null) return <div class="hit">{content}</div>;
  const longest = matches.map(({ start, end }) => snippet.slice(start, end)).sort((a, b) => b.length - a.length)[0];
  const mark = [...(longest ?? "")].slice(0, markLength).join("");
  return (
    <a class="hit" href={queryString({ service, instance, conversation, session, seq, row, mark })}>
      {content}
    </a>
  );
}
