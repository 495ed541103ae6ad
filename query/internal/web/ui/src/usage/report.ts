import type { Bill, Indexed, UsageRows } from "../api/types";
import { addBills, usageBy } from "../api/usage";
import { showsUTC } from "../app/preferences";
import { integer, type Route, senderFilters } from "../app/route";
import { addDays, dayAt, isDay } from "./days";

export const defaultDays = "30";
/** A longer range is all time. */
const mostDays = 36_500;

export interface Day {
  date: string;
  total: Bill;
  models: (Bill & { model: string })[];
}

/** All that the usage page shows. */
export interface Report extends Indexed {
  zone: string;
  /** The first and the last day asked for, if the range has one. */
  from?: string;
  to?: string;
  total: Bill;
  hint?: string;
  /** Those that have calls, in order. */
  days: Day[];
  senders: UsageRows<"service" | "instance" | "model">["rows"];
}

export function zoneOf(route: Route): string {
  return route.timezone || (showsUTC() ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone);
}

function rangeOf({ from, to, days = defaultDays }: Route, zone: string): { from?: string; to?: string } {
  if (isDay(from) || isDay(to)) return { from: isDay(from) ? from : undefined, to: isDay(to) ? to : undefined };
  const length = integer(days);
  if (days !== "all" && (length === undefined || length < 1)) {
    throw new Error(`days is ${days}, which is neither a number of days nor all.`);
  }
  const today = dayAt(Date.now(), zone);
  return length && length <= mostDays ? { from: addDays(today, 1 - length), to: today } : {};
}

export async function readReport(route: Route, signal: AbortSignal): Promise<Report> {
  const zone = zoneOf(route);
  const { from, to } = rangeOf(route, zone);
  const params = { ...senderFilters(route), conversation: route.conversation, timezone: zone, from, to };
  const [byDay, bySender] = await Promise.all([
    usageBy(["day", "model"], params, signal),
    usageBy(["service", "instance", "model"], params, signal),
  ]);
  const days = [...Map.groupBy(byDay.rows, (row) => row.day)].map(([date, models]) => ({
    date,
    models,
    total: addBills(models),
  }));
  return {
    zone,
    from,
    to,
    days,
    total: byDay.total,
    hint: byDay.hint,
    senders: bySender.rows,
    behind: byDay.behind || bySender.behind,
    problems: byDay.problems,
  };
}
