import { useRef } from "preact/hooks";
import type { Source } from "../api/source";
import type { ViewNode } from "../api/types";
import { integer, navigate } from "../app/route";
import { count, percent } from "../text/format";
import { clock, date, dateTime, fromWallClock, wallClock } from "../text/time";
import { useReading } from "./reading";

const bars = 48;

/** Counts talks in equal slices of the conversation. Segments stand in until all talks are known. */
function activity({ extent, outline: { segments, page } }: Source, talks: ViewNode[]): number[] {
  const slice = (at: number) =>
    Math.min(bars - 1, Math.max(0, Math.floor(((at - extent.from) / (extent.to - extent.from)) * bars)));
  const spans = talks.length < page.total ? segments : talks.map(({ from = 0, to = 0 }) => ({ from, to, talks: 1 }));
  const counts = Array<number>(bars).fill(0);
  for (const span of spans.filter((s) => s.from)) {
    const [first, last] = [slice(span.from), slice(span.to)];
    for (let i = first; i <= last; i++) counts[i] = (counts[i] ?? 0) + Math.max(1, span.talks / (last - first + 1));
  }
  return counts;
}

/** Goes to a moment, picked on a strip of the conversation's activity or typed. */
export function TimeFinder({ current }: { current?: ViewNode }) {
  const { source, talks, route, step, link } = useReading();
  const field = useRef<HTMLInputElement>(null);
  const { from, to } = source.extent;
  if (!from || to <= from) return null;
  const counts = activity(source, talks);
  const most = Math.max(1, ...counts);
  const now = step?.at || current?.from || current?.at || from;
  // The field keeps the time that was asked for, so that it can be gone to again.
  const shown = wallClock(integer(route.at) ?? now).slice(0, 16);
  const edge = date(from) === date(to) ? clock : date;
  const go = (event: Event) => {
    event.preventDefault();
    navigate(link({ at: fromWallClock(field.current?.value ?? "") }));
  };
  return (
    <form class="time-finder" onSubmit={go}>
      <div class="activity" aria-hidden="true">
        {counts.map((n, i) => {
          const at = Math.floor(from + ((to - from) * i) / bars);
          return (
            <a key={i} href={link({ at })} tabIndex={-1} title={`${dateTime(at)}: ${count(Math.round(n), "talk")}`}>
              <span style={{ height: n ? percent(0.2 + (0.8 * n) / most) : "1px" }} />
            </a>
          );
        })}
        <i style={{ left: percent(Math.min(1, Math.max(0, (now - from) / (to - from)))) }} />
      </div>
      <div class="axis" aria-hidden="true">
        <span>{edge(from)}</span>
        <span>{edge(to)}</span>
      </div>
      <div class="go">
        <input
          key={shown}
          ref={field}
          type="datetime-local"
          aria-label="Go to a time"
          required
          max="9999-12-31T23:59"
          defaultValue={shown}
        />
        <button type="submit" class="button">
          Go to time
        </button>
      </div>
    </form>
  );
}
