// The page's own links hold times as milliseconds, and those of usage and cost as days. The
// server reads any other time that a person has put in a link.
import { getJSON } from "../api/client";
import type { Range } from "../api/types";
import { dayAt, isDay } from "../usage/days";
import { zoneOf } from "../usage/report";
import { type Params, type Route, timeParam } from "./route";

const inDays = (route: Route) => route.page === "usage" || route.view === "cost";

function isTyped(route: Route, name: string): boolean {
  const text = route[name];
  return !!text && !(inDays(route) ? isDay(text) : /^\d{13}$/.test(text));
}

export const hasTypedTimes = (route: Route) => ["from", "to", "at"].some((name) => isTyped(route, name));

/** The link, with its times as the page writes them. */
export async function readTimes(route: Route, signal: AbortSignal): Promise<Params> {
  const timezone = zoneOf(route);
  const read = (from?: string, to?: string) => getJSON<Range>("range", { from, to, timezone }, signal);
  const write = (ms?: number | null) => {
    if (typeof ms !== "number") return undefined;
    return inDays(route) ? dayAt(ms, timezone) : timeParam(ms);
  };
  const { from, to } = await read(route.from, route.to);
  const at = route.at ? (await read(route.at)).from : undefined;
  return { ...route, from: write(from), to: write(to), at: write(at) };
}
