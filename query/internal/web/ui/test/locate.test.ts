import { deepEqual, equal, rejects } from "node:assert/strict";
import { test } from "node:test";
import { Problem } from "../src/api/client";
import type { Found, Source } from "../src/api/source";
import { Tree } from "../src/api/tree";
import type { Ref, TalkPage, ViewNode } from "../src/api/types";
import type { Route } from "../src/app/route";
import { locate, type Place } from "../src/conversation/locate";

/** One page of a talk. A step is named after its time, and stands on that row of file 1. */
function page(id: string, stream: string, times: number[], offset = 0, next: number | null = null): Tree {
  const children = times.map((at) => ({ id: `step/${at}`, kind: "tool", at, ref: { seq: 1, row: at } }));
  const talk = { id, kind: "talk", stream, ref: { seq: 2, row: times[0] }, children };
  const answer: unknown = { talk, page: { offset, next }, workspace_changes: [], tool_executions: [] };
  return new Tree(answer as TalkPage);
}

const pages = [
  page("first", "main", [10, 20], 0, 2),
  page("first", "main", [30, 40], 2),
  page("second", "main", [60, 70]),
  page("child", "helper", [61]),
  page("grandchild", "inner", [62]),
  page("looping", "loop", [63]),
];
const talks = [{ id: "first" }, { id: "second" }];
const openedBy: Record<string, object[]> = {
  helper: [{ step: "step/60", talk: "second" }],
  inner: [{ step: "step/61", talk: "child" }],
  loop: [{ step: "step/63", talk: "looping" }],
};

function first(wanted: (node: ViewNode, tree: Tree) => boolean): Found {
  for (const tree of pages) {
    const node = [...tree.nodes.values()].find((n) => wanted(n, tree));
    if (node) return { tree, node };
  }
  throw new Problem(404, { detail: "no such node" });
}

/** Locates a route in the pages above, with some of the source's members replaced. */
function place(route: Route, replaced: object = {}): Promise<Place> {
  const source: unknown = {
    outline: { sessions: ["own"], talks, loose: [], workspace_changes: [] },
    stream: (name: string) => ({ opened_by: openedBy[name] }),
    find: async (id: string, _: AbortSignal, offset?: number) =>
      first((node, tree) => node.id === id && (offset === undefined || offset === tree.page.offset)),
    standingOn: async ({ seq, row }: Ref) => first(({ ref }) => ref?.seq === seq && ref.row === row),
    ...replaced,
  };
  return locate(source as Source, route, new AbortController().signal);
}

/** The talk and the offset of the page shown, then the steps from the selected one outwards. */
async function shown(route: Route): Promise<string> {
  const found = await place(route);
  if (found.kind !== "tree") return found.kind;
  return [`${found.tree.root.id}+${found.tree.page.offset}`, ...found.trail.map((step) => step.id)].join(" ");
}

test("a link opens the talk and page that it names, or else the first talk", async () => {
  equal(await shown({}), "first+0");
  equal(await shown({ talk: "first", offset: "2" }), "first+2");
  equal(await shown({ talk: "second", seq: "1", row: "x" }), "second+0");
  equal(await shown({ view: "unexplained", talk: "first" }), "changes");
  deepEqual(await place({}, { outline: { talks: [], loose: [] } }), { kind: "empty" });
});

test("a subagent's step opens inside the talk that the link names, if that led to it", async () => {
  equal(await shown({ step: "step/62" }), "grandchild+0 step/62");
  equal(await shown({ step: "step/62", talk: "second" }), "second+0 step/62 step/61 step/60");
  equal(await shown({ step: "step/62", talk: "first" }), "grandchild+0 step/62");
  equal(await shown({ step: "step/63", talk: "first" }), "looping+0 step/63");
});

test("a link to a record selects its step, or else shows the record alone", async () => {
  const ref = { seq: 1, row: 30 };
  equal(await shown({ seq: "1", row: "30", session: "own" }), "first+2 step/30");
  deepEqual(await place({ seq: "1", row: "30", view: "record" }), { kind: "record", ref });
  deepEqual(await place({ seq: "1", row: "30", session: "other" }), { kind: "record", ref, session: "other" });
  deepEqual(await place({ seq: "1", row: "99" }), { kind: "record", ref: { seq: 1, row: 99 } });
  deepEqual(await place({ seq: "2", row: "61" }), { kind: "record", ref: { seq: 2, row: 61 }, talk: "child" });
});

test("a link to a provider body opens that tab of its call's prompt", async () => {
  const { tree, node } = first(({ id }) => id === "step/10");
  node.provider_bodies = [
    { role: "request", ref: { seq: 3, row: 1 } },
    { role: "response", ref: { seq: 3, row: 2 } },
  ];
  const tab = async (seq: string, row: string) => {
    const found = await place({ seq, row }, { standingOn: async () => ({ tree, node }) });
    return found.kind === "tree" && found.prompt;
  };
  deepEqual([await tab("3", "1"), await tab("3", "2"), await tab("1", "10")], ["request", "response", undefined]);
});

test("a failure of the server is not taken for a record without a step", async () => {
  const failure = new Problem(503, { detail: "the store is down" });
  await rejects(place({ seq: "1", row: "30" }, { standingOn: () => Promise.reject(failure) }), failure);
});

test("a time selects the step that the server finds, or the first talk if no step has a time", async () => {
  const stepFrom = async (ms: number) => first(({ at }) => at === ms);
  const found = await place({ at: "62" }, { stepFrom });
  deepEqual(found.kind === "tree" && [found.tree.root.id, found.selected?.node.id], ["grandchild", "step/62"]);
  deepEqual(await place({ at: "99" }, { stepFrom }), await place({}));
});
