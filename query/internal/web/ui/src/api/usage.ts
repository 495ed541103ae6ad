import type { Params } from "../app/route";
import { sum } from "../text/format";
import { getJSON } from "./client";
import type { Bill, Call, Dimension, UsageReport } from "./types";

/** As a filter's value, selects what has no conversation, team, project or model. */
export const none = "(none)";
/** Stands for each name that a deletion took from calls. */
export const deleted = "(deleted)";

export function usageBy(by: Dimension[], params: Params, signal?: AbortSignal): Promise<UsageReport> {
  return getJSON("usage", { ...params, groupBy: by.join() }, signal);
}

/** All that a model read: fresh, served by its cache, and stored in it. */
export const tokensIn = (bill: Bill) => bill.in + bill.cache_read + bill.cache_write;

export const isEmpty = (bill: Bill) => bill.calls + bill.unknown === 0 && !bill.credits;

type Amount = "calls" | "unknown" | "in" | "out" | "cache_read" | "cache_write" | "credits" | "cost";

function combine(bills: Partial<Bill>[], amount: (key: Amount) => number): Bill {
  const cost = bills.some((bill) => typeof bill.cost === "number") ? amount("cost") : null;
  const unpriced = [...new Set(bills.flatMap((bill) => bill.unpriced ?? []))].sort();
  return {
    calls: amount("calls"),
    unknown: amount("unknown"),
    in: amount("in"),
    out: amount("out"),
    cache_read: amount("cache_read"),
    cache_write: amount("cache_write"),
    credits: amount("credits"),
    cost,
    lower_bound: cost !== null && (amount("unknown") > 0 || unpriced.length > 0),
    unpriced,
    missing_rates: Object.fromEntries(bills.flatMap((bill) => Object.entries(bill.missing_rates ?? {}))),
  };
}

export const addBills = (bills: Partial<Bill>[]) => combine(bills, (key) => sum(bills.map((bill) => bill[key] ?? 0)));

/** What a whole has beyond a part of it. Any model that the whole cannot price may be in the rest. */
export function restOf(whole: Bill, part: Bill): Bill {
  return combine([whole], (key) => {
    const [all, some] = [whole[key] ?? 0, part[key] ?? 0];
    // Two sums of the same fractions differ in their last digits.
    return Math.abs(all - some) < all * 1e-12 ? 0 : all - some;
  });
}

/** The bill of one entry of a list of calls, whose total knows which rates are missing. */
export function billOf(call: Call, total: Bill): Bill {
  const used = call.in + call.out + call.cache_read + call.cache_write + (call.credits ?? 0) > 0;
  const lacks = Object.entries(total.missing_rates ?? {}).filter(([model]) => model === call.model);
  const unpriced = call.cost === null ? used : call.lower_bound && (call.finished || lacks.length > 0);
  return {
    ...call,
    calls: Number(call.finished && !call.credits),
    unknown: Number(!call.finished && !call.credits),
    unpriced: unpriced ? [call.model] : [],
    missing_rates: Object.fromEntries(unpriced ? lacks : []),
  };
}

/** Orders bills with the dearest first, and those without a price last. */
export const dearestFirst = (a: Bill, b: Bill) =>
  (b.cost ?? -1) - (a.cost ?? -1) || tokensIn(b) - tokensIn(a) || (b.credits ?? 0) - (a.credits ?? 0);
