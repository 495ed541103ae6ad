import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { occurrences } from "../src/search/mark";

/** Keeps the ends that it is given, as the browser's Range does. */
class RecordedRange {
  startContainer?: Node;
  startOffset = 0;
  endOffset = 0;
  setStart(node: Node, offset: number): void {
    this.startContainer = node;
    this.startOffset = offset;
  }
  setEnd(_: Node, offset: number): void {
    this.endOffset = offset;
  }
}

/** The marks in an element with these text nodes, each as its node's text with brackets. */
function marks(texts: string[], wanted: string): string[] {
  const nodes = texts.map((nodeValue) => ({ nodeValue }));
  const document = { createTreeWalker: () => ({ nextNode: () => nodes.shift() }) };
  Object.assign(globalThis, { document, NodeFilter: {}, Range: RecordedRange });
  return occurrences({} as Element, wanted).map(({ startContainer, startOffset, endOffset }) => {
    const text = startContainer.nodeValue ?? "";
    return `${text.slice(0, startOffset)}[${text.slice(startOffset, endOffset)}]${text.slice(endOffset)}`;
  });
}

test("every occurrence is marked, in order and without overlap", () => {
  deepEqual(marks(["aaaaa", "none", "😀aa"], "aa"), ["[aa]aaa", "aa[aa]a", "😀[aa]"]);
});

test("the text to mark is not a pattern", () => {
  deepEqual(marks(["abc", "rm C:\\tmp\\*.c"], "\\*.c"), ["rm C:\\tmp[\\*.c]"]);
  deepEqual(marks(["abc"], "a.c"), []);
});

test("marks stop at 200", () => {
  equal(marks(["x".repeat(150), "x".repeat(150)], "x").length, 200);
});
