import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { wholeResult, wholeText } from "../src/talk/record";

const ref = { seq: 1, row: 1 };

test("a step shows the block that it names, with the record's images", () => {
  const parts = [
    { k: "text", text: "one" },
    { k: "media", data: "image" },
    { k: "text", text: "two" },
  ];
  deepEqual(wholeText({ parts }, { ...ref, block: 2 }), { value: "two", attachments: ["image"] });
  deepEqual(wholeText({ parts }, { ...ref, block: 1 }), { value: "image", attachments: [] });
  deepEqual(wholeText({ parts }, ref), { value: "one\ntwo", attachments: ["image"] });
});

test("a result takes the parts that follow it, up to the next result", () => {
  const parts = [
    { k: "result", text: "first", data: { exit: 0 } },
    { k: "media", data: "image" },
    { k: "result", data: { rows: 2 } },
  ];
  deepEqual(wholeResult({ parts }, ref), { value: "first", attachments: [{ exit: 0 }, "image"] });
  deepEqual(wholeResult({ parts }, { ...ref, block: 2 }), { value: { rows: 2 }, attachments: [] });
  equal(wholeResult({ parts: [{ k: "text", text: "no result" }] }, ref), undefined);
});
