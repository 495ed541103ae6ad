// How a conversation's total divides among its talks, and what is left over.
import type { Bill, Call, Calls } from "../api/types";
import { addBills, billOf, dearestFirst, none, restOf } from "../api/usage";

/** The calls that a link asks about. Times are milliseconds, and both are included. */
export interface Scope {
  from?: number | null;
  to?: number | null;
  model?: string;
}

export interface Entry {
  call: Call;
  bill: Bill;
}

/** The calls in a scope, dearest first. */
export function entriesOf({ calls, total }: Pick<Calls, "calls" | "total">, { from, to, model }: Scope): Entry[] {
  return calls
    .filter((call) => call.time >= (from ?? -Infinity) && call.time <= (to ?? Infinity))
    .filter((call) => !model || model === (call.model || none))
    .map((call) => ({ call, bill: billOf(call, total) }))
    .sort((a, b) => dearestFirst(a.bill, b.bill));
}

export const totalOf = (entries: Entry[]) => addBills(entries.map(({ bill }) => bill));

export type Outside = "copied" | "expired" | "waiting";

/** Why a call is in no talk's cost, if it is in none. */
export function whyOutside(call: Call): Outside | undefined {
  if (call.counted_elsewhere) return "copied";
  if (call.talk) return undefined;
  return call.expired ? "expired" : "waiting";
}

/** Divides a total. The talks, the waiting, the expired and the rest add up to it. Copies are not in it. */
export function divide(total: Bill, entries: Entry[]) {
  const outside = (why?: Outside) => entries.filter(({ call }) => whyOutside(call) === why);
  const talks = [...Map.groupBy(outside(undefined), ({ call }) => call.talk ?? "")]
    .map(([id, calls]) => ({ id, bill: totalOf(calls) }))
    .sort((a, b) => dearestFirst(a.bill, b.bill));
  return {
    talks,
    waiting: totalOf(outside("waiting")),
    expired: totalOf(outside("expired")),
    copied: totalOf(outside("copied")),
    rest: restOf(total, totalOf(entries.filter(({ call }) => !call.counted_elsewhere))),
  };
}
