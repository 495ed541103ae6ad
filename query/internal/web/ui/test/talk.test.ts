import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { extentOf, type Source } from "../src/api/source";
import type { Tree } from "../src/api/tree";
import type { Outline, Row, ViewNode } from "../src/api/types";
import { lossOf, lostFiles } from "../src/talk/absence";
import { exchanges } from "../src/talk/exchanges";
import { talkName } from "../src/talk/names";

const node = (kind: string, rest: Partial<ViewNode> = {}): ViewNode => ({ id: kind, kind, at: 0, ...rest });

const outline = {
  summary: {
    problems: [
      "file seq 4 of session s cannot be decoded: empty Session Data file",
      "round 1: landed file seq 1 is missing",
      "rounds 2-3: landed files seq 3-5 are missing",
    ],
  },
  expired: { seq: 1 },
  loose: [node("epoch.summary", { ref: { seq: 2, row: 7 } })],
} as Outline;

test("a file is expired, missing, unreadable or there", () => {
  deepEqual(
    [1, 2, 3, 4, 5, 40].map((seq) => lossOf({ seq, row: 1 }, outline)),
    ["expired", undefined, "missing", "unreadable", "missing", undefined],
  );
});

test("a talk without a label is named for what is known of it", () => {
  const name = (seq: number, row: number, rest = {}) =>
    talkName(node("talk", { ref: { seq, row }, ...rest }), { outline } as Source);
  equal(name(2, 7), "Context reset");
  equal(name(2, 7, { reply: "Done." }), "Context reset: Done.");
  equal(name(3, 1), "Talk whose start is missing");
  equal(name(2, 1), "Untitled talk");
  equal(name(2, 1, { label: "\x1b[31mFAIL\x1b[0m" }), "FAIL");
});

test("only the last words of an exchange that is seen to end are its reply", () => {
  const replies = (next: number | null, ...steps: ViewNode[]) =>
    exchanges({ steps, page: { next } } as Tree).map(({ reply }) => reply?.id);
  const input = node("message.external");
  const said = (id: string, rest: Partial<ViewNode> = { text: id }) => node("message.assistant", { id, ...rest });
  deepEqual(replies(null, input, said("a"), input, said("b")), ["a", "b"]);
  deepEqual(replies(2000, input, said("a"), input, said("b")), ["a", undefined]);
  deepEqual(replies(null, input, said("a"), node("tool")), [undefined]);
  deepEqual(replies(null, said("a"), said("empty", { state: "available" })), ["a"]);
  deepEqual(replies(null, said("a"), said("withheld", { state: "omitted" })), ["withheld"]);
  deepEqual(replies(null, said("a"), said("lost", {})), ["lost"]);
});

test("lost files cast doubt, except those that expired before", () => {
  const having = (...problems: string[]) => ({ ...outline, summary: { problems } }) as Outline;
  equal(lostFiles(having()), "");
  equal(lostFiles(having("round 1: landed file seq 2 is missing"), 9), "File 2 is missing");
  equal(lostFiles(having("round 1: landed files seq 1-3 are missing")), "3 files are expired or missing");
  equal(lostFiles(having("round 1: landed file seq 1 is missing"), 2), "");
});

test("a session without times takes those of its list row and its talks", () => {
  const bare = { summary: { from: 0, to: 0 }, talks: [node("talk", { at: 5, to: 9 })], loose: [node("x")] } as Outline;
  deepEqual(extentOf(bare, []), { from: 5, to: 9 });
  deepEqual(extentOf(bare, [{ from: 6, to: 60 } as Row]), { from: 5, to: 60 });
  deepEqual(extentOf({ ...bare, talks: [] }, []), { from: 0, to: 0 });
});
