import { deepEqual, equal, match, rejects } from "node:assert/strict";
import { test } from "node:test";
import { atOnePrice } from "../src/api/prices";
import type { Call, Dimension, UsageRow } from "../src/api/types";
import { addBills, billOf, isEmpty } from "../src/api/usage";
import { divide, entriesOf } from "../src/cost/shares";
import { toCSV } from "../src/usage/csv";
import { tableOf } from "../src/usage/rows";
import { omissions, phrase } from "../src/usage/Tokens";

// Browsers have it, and Node 20 does not.
Map.groupBy ??= (items, keyOf) => {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item, 0), [...(groups.get(keyOf(item, 0)) ?? []), item]);
  return groups;
};

const nothing = addBills([]);
const call = (more: Partial<Call>): Call => ({
  ...{ call: "c", session: "s", seq: 1, row: 1, time: 10, model: "m", finished: true },
  ...{ in: 100, out: 0, cache_read: 0, cache_write: 0, cost: 1, lower_bound: false, ...more },
});
const row = (more: Partial<UsageRow>): UsageRow => ({ ...nothing, key: "", ...more });

test("talks and what is in none add up to the total, and copies are apart", () => {
  const calls = [
    call({ talk: "a", cost: 0.1 }),
    call({ talk: "b", cost: 0.2 }),
    call({ talk: "b", cost: 4, finished: false, lower_bound: true }),
    call({ talk: "a", cost: 8, counted_elsewhere: true }),
    call({ cost: 16 }),
    call({ cost: 32, expired: true }),
    call({ talk: "a", cost: 64, time: 21 }),
    call({ talk: "a", cost: 128, model: "other" }),
  ];
  const entries = entriesOf({ calls, total: nothing }, { from: 10, to: 20, model: "m" });
  const { talks, waiting, expired, copied, rest } = divide(addBills([{ calls: 4, unknown: 1, cost: 52.3 }]), entries);
  deepEqual(
    talks.map(({ id, bill }) => [id, bill.cost, bill.lower_bound]),
    [
      ["b", 4.2, true],
      ["a", 0.1, false],
    ],
  );
  deepEqual([waiting.cost, expired.cost, copied.cost, rest.cost, isEmpty(rest)], [16, 32, 8, 0, true]);
  const other = divide(addBills([{ calls: 6, unknown: 1, cost: 55.3 }]), entries).rest;
  deepEqual([other.calls, other.cost?.toFixed(6), other.lower_bound], [2, "3.000000", false]);
});

test("a call says what is known of it", () => {
  const said = (more: Partial<Call>) => phrase(billOf(call(more), nothing));
  equal(said({ finished: false, lower_bound: true }), "100 tokens in, output unknown · est. cost 1.00+");
  equal(said({ finished: false, in: 0, cost: null }), "usage unknown");
  equal(said({ in: 0, credits: 0.0355, cost: null }), "0.0355 credits · no price");
  equal(said({ lower_bound: true }), "100 tokens in, 0 out · est. cost 1.00+");
});

test("a model that lacks one rate is not said to have no price", () => {
  const total = { ...nothing, unpriced: ["constructor", "m"], missing_rates: { m: ["cacheRead"] } };
  deepEqual(omissions(total), ["No price is set for constructor.", "The price of m has no cacheRead rate."]);
  deepEqual(omissions(billOf(call({ lower_bound: true }), total)), ["The price of m has no cacheRead rate."]);
  deepEqual(omissions(billOf(call({}), total)), []);
});

test("a row opens its part of the range, or says why it does not open", () => {
  const report = { route: { page: "usage", days: "30" }, zone: "UTC", from: "2026-03-10", to: "2026-04-08" };
  const shown = (by: Dimension, more: Partial<UsageRow>) => tableOf(report, [by], [row(more)]).rows[0];
  const stored = { conversation: "c", service: "s" };
  equal(
    shown("month", { month: "2026-03" })?.href,
    "?page=usage&from=2026-03-10&to=2026-03-31&timezone=UTC&groupBy=conversation",
  );
  match(shown("team", { team: "" })?.href ?? "", /days=30&team=%28none%29/);
  equal(
    shown("conversation", stored)?.href,
    "?service=s&conversation=c&view=cost&from=2026-03-10&to=2026-04-08&timezone=UTC",
  );
  match(shown("conversation", { ...stored, unreadable: true })?.href ?? "", /^\?page=usage&.*conversation=c/);
  for (const [more, why] of [
    [{ expired: true }, /Expired/],
    [{ conversation: "(deleted)" }, /Deleted/],
    [{ conversation: null }, /No round/],
  ] as const) {
    const closed = shown("conversation", { ...stored, ...more });
    equal(closed?.href, undefined);
    match(closed?.note ?? "", why);
  }
});

test("a CSV has exact numbers, and no text that is a formula", () => {
  const title = (title: string) =>
    toCSV(["conversation"], [row({ title })]).replace(/^.*\n,0,0,0,0,0,0,,,0,false,,|,false\n$/g, "");
  equal(title("=1+1"), "'=1+1");
  equal(title(" \u200b@x"), "' \u200b'@x");
  equal(title('a;-b\n"+c", d-e'), `"a;'-b\n""'+c"", d-e"`);
  match(
    toCSV(["day"], [row({ day: "2026-03-10", cost: 1.25e-7, in: 1234567 })]),
    /\n2026-03-10,0,0,1234567,0,0,0,0.000000125,/,
  );
});

test("answers of two sets of prices are asked for again, but not for ever", async () => {
  const priced = (...ids: string[]) => ids.map((id) => ({ behind: false, prices: { id } }));
  const answers = [priced("old", "new"), priced("new", "new")];
  deepEqual(await atOnePrice(async () => answers.shift() ?? []), priced("new", "new"));
  await rejects(
    atOnePrice(async () => priced("a", "b")),
    /different prices files/,
  );
});
