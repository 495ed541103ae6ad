import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import { Tree } from "../src/api/tree";
import type { TalkPage, ViewNode } from "../src/api/types";
import { spansOf, ticks } from "../src/talk/spans";

const node = (kind: string, at: number, ...children: ViewNode[]) => ({ id: `${kind}/${at}`, kind, at, children });
const call = (at: number, last = at) => node("llm.call", at, node("message.assistant", last));

function timed(talk: ViewNode, offset = 0): string[] {
  const answer: unknown = { talk, page: { offset }, workspace_changes: [], tool_executions: [] };
  return spansOf(new Tree(answer as TalkPage), () => 0).map(({ from, to }) => `${from}-${to}`);
}

test("a subagent's call is timed from its instruction, also when it is instructed again", () => {
  deepEqual(timed(node("talk", 10, node("run", 10, call(20, 25)), node("run", 90, call(95)))), ["10-25", "90-95"]);
});

test("a run that stands on its first call does not hide the record before", () => {
  const input = node("message.external", 10);
  deepEqual(timed(node("talk", 10, node("run", 10, input), node("run", 30, call(30)))), ["10-30"]);
});

test("the first call of a later part is not timed from the start of its talk", () => {
  const talk = node("talk", 10, node("run", 10, call(50, 55)), node("run", 60, call(65)));
  deepEqual(timed(talk, 2000), ["50-55", "60-65"]);
});

test("an axis never repeats a label", () => {
  deepEqual(ticks(6000, 400), [6000]);
  deepEqual(ticks(6000, 1000), [6000, 7000]);
  deepEqual(ticks(6000, 2000), [6000, 7000, 8000]);
});
