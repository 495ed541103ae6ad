import { type ComponentChildren, Fragment } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Source } from "../api/source";
import type { ViewNode } from "../api/types";
import { moveByArrow, useShortcut } from "../app/hooks";
import { queryString } from "../app/route";
import { Fold } from "../parts/Fold";
import { Icon } from "../parts/Icon";
import { usePaneRole } from "../parts/reach";
import { talkName } from "../talk/names";
import { count, number } from "../text/format";
import { clock, date, dateTime, duration, zoneName } from "../text/time";
import { tabOf, useTalkKeys } from "./moving";
import { useReading } from "./reading";
import { TimeFinder } from "./TimeFinder";

interface Props {
  current?: ViewNode;
  /** Asks for the talks beyond the first ones. */
  wantAll: () => void;
  children: ComponentChildren;
}

/** Takes the talks whose input, reply or subagent's name has every word. */
function filterBy(filter: string, source: Source) {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  return (talk: ViewNode) => {
    if (words.length === 0) return true;
    const texts = [talk.label, talk.reply, talk.child && source.stream(talk.stream)?.label];
    const text = texts.filter(Boolean).join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  };
}

export function Sidebar({ current, wantAll, children }: Props) {
  const { source, talks, route, link } = useReading();
  const { loose, workspace_changes: unexplained, page } = source.outline;
  const field = useRef<HTMLInputElement>(null);
  const role = usePaneRole();
  const [filter, setFilter] = useState("");
  const wanted = useMemo(() => filterBy(filter, source), [filter, source]);
  const matches = useMemo(() => talks.filter(wanted), [talks, wanted]);
  const list = useTalkKeys(wanted, wantAll);
  useShortcut("/", () => field.current?.focus());
  const leaveFilter = (event: KeyboardEvent) => {
    if (event.isComposing || (event.key !== "Enter" && event.key !== "ArrowDown")) return;
    event.preventDefault();
    list.ref.current?.querySelector("a")?.focus();
  };
  const partial = talks.length < page.total;
  const onScroll = ({ currentTarget: pane }: { currentTarget: HTMLElement }) => {
    if (pane.scrollTop > pane.scrollHeight / 2) wantAll();
  };

  return (
    <section class="sidebar" role={role} aria-label="Talks" tabIndex={-1}>
      <div class="finders">
        <TimeFinder current={current} />
        <input
          ref={field}
          type="search"
          aria-label="Filter talks"
          placeholder={`Filter ${count(page.total, "talk")}`}
          value={filter}
          onKeyDown={leaveFilter}
          onInput={(event) => {
            setFilter(event.currentTarget.value);
            wantAll();
          }}
        />
      </div>
      <div class="talk-list" onScroll={onScroll} {...list}>
        <Entries label="Talks by time" nodes={matches} current={current?.id} />
        {filter && !partial && matches.length === 0 && <p class="muted nothing">No input or reply has these words.</p>}
        {filter.trim() && (
          <a class="search-further" href={queryString({ page: "search", q: filter, ...source.address })}>
            <Icon name="search" />
            Search every step for these words
          </a>
        )}
        {partial && (
          <button type="button" class="quiet" onClick={wantAll}>
            Load all {number(page.total)} talks
          </button>
        )}
        {children}
      </div>
      <a class="by-cost fold-head" href={link({ view: "cost" })} aria-current={route.view === "cost" && !current}>
        <Icon name="chart" />
        Talks by cost
      </a>
      {loose.length > 0 && (
        <Fold
          class="outside"
          reveal={current && current.kind !== "talk"}
          summary={
            <>
              Steps outside any talk <span class="tag">{loose.length}</span>
            </>
          }
        >
          <Entries label="Steps outside any talk" nodes={loose} current={current?.id} />
        </Fold>
      )}
      {unexplained.length > 0 && (
        <a class="outside fold-head" href={link({ view: "unexplained" })} aria-current={route.view === "unexplained"}>
          <Icon name="file" />
          Changes outside any step <span class="tag">{unexplained.length}</span>
        </a>
      )}
    </section>
  );
}

function Entries({ label, nodes, current }: { label: string; nodes: ViewNode[]; current?: string }) {
  const { source, route, link } = useReading();
  const tab = tabOf(route);
  const list = useRef<HTMLElement>(null);
  const stop = nodes.some((node) => node.id === current) ? current : nodes[0]?.id;
  // The observer also fires when the list comes back from behind another pane.
  useEffect(() => {
    const observer = new ResizeObserver(() => {
      // By now the keys may have taken the focus to another entry, which must stay in sight.
      const entry = list.current?.querySelector(":focus-visible") ?? list.current?.querySelector("[aria-current=true]");
      entry?.scrollIntoView({ block: "nearest" });
    });
    if (list.current?.parentElement) observer.observe(list.current.parentElement);
    return () => observer.disconnect();
  }, [current, stop]);
  // There may be thousands, and selecting a step changes none of them.
  const entries = useMemo(() => {
    const begins = (node?: ViewNode) => node?.from ?? node?.at ?? 0;
    return nodes.map((node, i) => (
      <Fragment key={node.id}>
        {(i === 0 || date(begins(node)) !== date(begins(nodes[i - 1]))) && <h2>{date(begins(node))}</h2>}
        <a
          class={node.child ? "entry child" : "entry"}
          href={link({ talk: node.id, ...tab })}
          data-talk={node.id}
          aria-current={node.id === current}
          tabIndex={node.id === stop ? 0 : -1}
        >
          <time title={dateTime(begins(node))}>{clock(begins(node)).slice(0, 5)}</time>
          <span class="entry-name">
            {node.child && <Icon name="agent" />}
            {talkName(node, source)}
          </span>
          {!!node.steps && (
            <span class="sub">
              {count(node.steps, "step")} · {duration((node.to ?? 0) - (node.from ?? 0))}
            </span>
          )}
        </a>
      </Fragment>
    ));
  }, [source, nodes, current, stop, queryString(tab), zoneName()]);
  return (
    <nav ref={list} aria-label={label} onKeyDown={moveByArrow("ArrowUp", "ArrowDown")}>
      {entries}
    </nav>
  );
}
