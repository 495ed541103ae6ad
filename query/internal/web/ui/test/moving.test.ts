import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import type { Source } from "../src/api/source";
import { neighbour, tabOf } from "../src/conversation/moving";

const talks = ["a", "b", "c", "d", "e"].map((id, i) => ({ id, from: 10 * (i + 1) }));

/** The talk that a key leads to, with a star if that needed more than the outline's three. */
async function next(id: string | undefined, way: 1 | -1, filter = "abcde"): Promise<string> {
  let loaded = "";
  const source: unknown = {
    outline: { talks: talks.slice(0, 3), loose: [{ id: "loose", at: 45 }] },
    talks: async () => {
      loaded = "*";
      return talks;
    },
  };
  const found = await neighbour(source as Source, id, way, (talk) => filter.includes(talk.id));
  return `${found?.id ?? "none"}${loaded}`;
}

test("the talks beyond the outline are read only when a move needs them", async () => {
  equal(await next("a", 1), "b");
  equal(await next("c", -1), "b");
  equal(await next("c", 1), "d*");
  equal(await next("e", -1), "d*");
  equal(await next("e", 1), "none*");
});

test("a move goes to the nearest match on its side, from a talk that the filter hides too", async () => {
  equal(await next("b", 1, "ae"), "e*");
  equal(await next("b", -1, "ae"), "a");
  equal(await next("e", -1, "abe"), "b*");
  equal(await next("d", 1, "ab"), "none*");
});

test("a move from outside any talk goes by time, and from no tree to the first match", async () => {
  equal(await next("loose", 1), "e*");
  equal(await next("loose", -1), "d*");
  equal(await next(undefined, 1, "ce"), "c*");
});

test("a talk's tab is kept, and no other view", () => {
  deepEqual(tabOf({ view: "timeline", offset: "2000" }), { view: "timeline" });
  equal(tabOf({ view: "cost", talk: "a", model: "m" }).model, "m");
  for (const view of ["cost", "record", "unexplained"]) deepEqual(tabOf({ view }), {});
});
