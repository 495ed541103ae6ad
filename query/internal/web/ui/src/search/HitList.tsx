import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { titleOf } from "../api/source";
import type { Hit } from "../api/types";
import { useLoad } from "../app/hooks";
import { queryString } from "../app/route";
import { Icon, type IconName } from "../parts/Icon";
import { Marked } from "../parts/Marked";
import { SenderLine } from "../parts/Sender";
import { clock, date } from "../text/time";
import { Snippet } from "./Snippet";

export const kinds = new Map<string, [name: string, icon: IconName]>([
  ["message", ["Message", "message"]],
  ["reasoning", ["Reasoning", "thought"]],
  ["call", ["Tool call", "tool"]],
  ["result", ["Result", "list"]],
  ["change", ["Changed file", "file"]],
  ["title", ["Title", "note"]],
]);

type Origin = Pick<Hit, "service" | "instance" | "conversation" | "session">;
type Found = Origin & Pick<Hit, "person" | "team" | "project">;

export const origin = ({ service, instance, conversation, session }: Origin) =>
  JSON.stringify([service, instance, conversation ?? [session]]);

/** Neighbouring hits of one conversation share a heading. */
function runs<T extends Origin>(hits: T[]): [T, ...T[]][] {
  const groups: [T, ...T[]][] = [];
  for (const hit of hits) {
    const last = groups.at(-1);
    if (last && origin(last[0]) === origin(hit)) last.push(hit);
    else groups.push([hit]);
  }
  return groups;
}

export function HitList({ hits, q, busy }: { hits: Hit[]; q?: string; busy: boolean }) {
  return <HitGroups hits={hits} busy={busy} row={(hit) => <HitRow hit={hit} q={q} />} />;
}

/** Rows of any kind, under the headings of their conversations. */
export function HitGroups<T extends Found>(props: { hits: T[]; busy: boolean; row: (hit: T) => VNode }) {
  const { hits, busy, row } = props;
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
            {group.map(row)}
          </section>
        );
      })}
    </div>
  );
}

function HitRow({ hit, q }: { hit: Hit; q?: string }) {
  const { service, instance, conversation, session, seq, row, kind } = hit;
  const [name, icon] = kinds.get(kind) ?? [kind, "note"];
  const content = (
    <>
      <span class="hit-kind">
        <Icon name={icon} />
        <span class="cut">
          {name} <b>{hit.tool}</b>
        </span>
        {hit.failed && <span class="tag bad">failed</span>}
      </span>
      <Snippet of={hit} prose={!["call", "result", "change"].includes(kind)} />
      <time class="took">{hit.time ? `${date(hit.time)}, ${clock(hit.time)}` : "No time"}</time>
    </>
  );
  if (conversation === null) return <div class="hit">{content}</div>;
  const record = kind === "title" ? {} : { session, seq, row, q };
  return (
    <a class="hit" href={queryString({ service, instance, conversation, ...record })}>
      {content}
    </a>
  );
}
