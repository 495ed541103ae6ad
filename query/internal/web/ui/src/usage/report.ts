import { atOnePrice } from "../api/prices";
import type { Bill, Dimension, UsageReport, UsageRow } from "../api/types";
import { addBills, usageBy } from "../api/usage";
import { showsUTC } from "../app/preferences";
import { integer, type Params, type Route, senderFilters } from "../app/route";
import { addDays, type Days, dayAt, daysOf, isDay, overlap } from "./days";

export const defaultDays = "30";
/** A longer range is all time. */
const mostDays = 36_500;
/** The rows that the table can show. Its CSV has all. */
const mostRows = 500;

export const dimensions: Dimension[] = [
  "conversation",
  "person",
  "team",
  "project",
  "service",
  "instance",
  "model",
  "day",
  "month",
];
export const defaultGrouping: Dimension[] = ["service", "instance", "model"];

/** A day or a month. */
export interface Period {
  date: string;
  total: Bill;
  models: UsageRow[];
}

/** All that the usage page shows. The rows are those of its table. */
export interface Report extends UsageReport, Days {
  /** What it was read for. The page's own route changes before the figures do. */
  route: Route;
  zone: string;
  by: Dimension[];
  /** What the table was asked for with, but for its grouping and limit. */
  params: Params;
  unit: "day" | "month";
  /** Those that have calls, in order. */
  periods: Period[];
}

export function zoneOf(route: Route): string {
  return route.timezone || (showsUTC() ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone);
}

export const isDated = ({ from, to, day, month }: Route) => isDay(from) || isDay(to) || !!day || !!month;

export function rangeOf(route: Route): Days {
  const { from, to, day, month, days = defaultDays } = route;
  if (isDated(route)) {
    const given = { from: isDay(from) ? from : undefined, to: isDay(to) ? to : undefined };
    return [day, month].reduce<Days>((range, date) => (date ? overlap(range, daysOf(date)) : range), given);
  }
  const length = integer(days);
  if (days !== "all" && (length === undefined || length < 1)) {
    throw new Error(`days is ${days}, which is neither a number of days nor all.`);
  }
  const today = dayAt(Date.now(), zoneOf(route));
  return length && length <= mostDays ? { from: addDays(today, 1 - length), to: today } : {};
}

/** The route with another range, or with none. */
export function withRange(route: Route, range: Days & { days?: string }): Route {
  return { ...route, days: undefined, from: undefined, to: undefined, day: undefined, month: undefined, ...range };
}

export const usageFilters = (route: Route) => ({
  ...senderFilters(route),
  model: route.model,
  conversation: route.conversation,
});

function groupingOf({ groupBy }: Route): Dimension[] {
  if (!groupBy) return defaultGrouping;
  const by = groupBy.split(",").map((name) => {
    const dimension = dimensions.find((known) => known === name.trim().toLowerCase());
    if (!dimension) throw new Error(`groupBy has ${name}, which is none of ${dimensions.join(", ")}.`);
    return dimension;
  });
  return [...new Set(by)];
}

export async function readReport(route: Route, signal: AbortSignal): Promise<Report> {
  const [zone, range, by] = [zoneOf(route), rangeOf(route), groupingOf(route)];
  const unit = by.includes("month") ? "month" : "day";
  const filters = { ...usageFilters(route), timezone: zone, ...range };
  const params = { ...filters, sort: by[0] === "day" || by[0] === "month" ? "key" : "cost" };
  // An id names a conversation only with its service.
  const naming: Dimension[] = by.includes("conversation") && !by.includes("service") ? ["service"] : [];
  const [table, chart] = await atOnePrice(() =>
    Promise.all([
      usageBy([...by, ...naming], { ...params, limit: mostRows }, signal),
      usageBy([unit, "model"], filters, signal),
    ]),
  );
  const periods = [...Map.groupBy(chart.rows, (row) => row[unit] ?? "")].map(([date, models]) => ({
    date,
    models,
    total: addBills(models),
  }));
  return { ...table, ...range, route, zone, by, params, unit, periods, behind: table.behind || chart.behind };
}
