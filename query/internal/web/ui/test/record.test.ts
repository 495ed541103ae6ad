import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { saidBeside, wholeResult, wholeText } from "../src/talk/record";

const ref = { seq: 1, row: 1 };
const image = { k: "media", data: "image" };

test("a step shows the block that it names, with the record's images", () => {
  const parts = [{ k: "text", text: "one" }, image, { k: "text", text: "two" }];
  deepEqual(wholeText({ parts }, { ...ref, block: 2 }), { value: "two", others: [image] });
  deepEqual(wholeText({ parts }, ref), { value: "one\ntwo", others: parts });
  deepEqual(wholeText({ parts: [image] }, ref), { value: "image", others: [] });
  equal(wholeText({ parts: [image, image] }, ref).value, undefined);
});

test("the whole text is the one that the view previews", () => {
  const queued = { k: "data", data: { type: "queued_command", prompt: [{ text: "go " }, { text: "on " }] } };
  equal(wholeText({ parts: [queued] }, ref).value, "go \non");
  const parts = [{ k: "text", text: "I will clean up." }, { k: "call", data: { command: "rm" } }, queued];
  deepEqual(wholeText({ parts }, { ...ref, block: 1 }).value, { command: "rm" });
  equal(wholeText({ parts }, { ...ref, block: 2 }).value, "I will clean up.");
});

test("a result takes the parts that follow it, up to the next result", () => {
  const parts = [{ k: "result", text: "first", data: { exit: 0 } }, image, { k: "result", data: { rows: 2 } }];
  const dropped = [{ what: "a copy", bytes: 3, why: "repeated" }];
  deepEqual(wholeResult({ parts, dropped }, ref), { value: "first", others: [{ data: { exit: 0 } }, image], dropped });
  deepEqual(wholeResult({ parts }, { ...ref, block: 2 }), { value: { rows: 2 }, others: [], dropped: [] });
  equal(wholeResult({ parts: [{ k: "text", text: "no result" }] }, ref), undefined);
});

test("words beside a call are the call's, unless a step shows them", () => {
  const parts = [{ k: "text", text: "First." }, { k: "call" }, { k: "text", text: "Then." }];
  const said = (kind: string, block?: number) =>
    saidBeside({ parts }, ref, [{ id: "s", kind, at: 0, ref: { ...ref, block } }]).map(({ text }) => text);
  deepEqual(said("llm.call"), ["First.", "Then."]);
  deepEqual(said("message.assistant", 0), ["Then."]);
  deepEqual(said("message.assistant"), []);
});
