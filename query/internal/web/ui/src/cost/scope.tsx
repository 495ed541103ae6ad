// The range and the model that a link from the usage page brings to a conversation's cost.
import { getJSON } from "../api/client";
import type { Bill, Range } from "../api/types";
import { isEmpty } from "../api/usage";
import type { Route } from "../app/route";
import { useReading } from "../conversation/reading";
import { Notice } from "../parts/Status";
import { rangeName } from "../usage/days";
import { zoneOf } from "../usage/report";
import { Tokens } from "../usage/Tokens";
import type { Scope } from "./shares";

/** The parameters of the scope, for a link or a request. */
export function scopeOf(route: Route) {
  const { from, to, model } = route;
  return { model, from, to, timezone: from || to ? zoneOf(route) : undefined };
}

export const isScoped = (route: Route) => Object.values(scopeOf(route)).some(Boolean);

/** The server says where the days begin and end, so that the page's sums are its own. */
export async function readScope(route: Route, signal: AbortSignal): Promise<Scope> {
  const { model, ...days } = scopeOf(route);
  return { model, ...(days.timezone && (await getJSON<Range>("range", days, signal))) };
}

/** Says which calls are shown, and what the others come to. */
export function ScopeNotice({ of, others }: { of: string; others: Bill }) {
  const { route, link } = useReading();
  const { model, timezone, ...days } = scopeOf(route);
  if (!isScoped(route)) return null;
  return (
    <Notice icon="clock">
      <b>Only the calls of {[model, timezone && rangeName(days, timezone)].filter(Boolean).join(", ")}.</b>{" "}
      {isEmpty(others) ? (
        `The ${of} has no others.`
      ) : (
        <>
          The {of}'s others come to <Tokens bill={others} />.{" "}
          <a href={link({ view: "cost", talk: route.talk, calls: route.calls })}>Show all</a>
        </>
      )}
    </Notice>
  );
}
