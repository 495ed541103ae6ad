import { deepEqual } from "node:assert/strict";
import { test } from "node:test";
import { lookalikes } from "../src/prompt/compare";
import type { Message } from "../src/prompt/message";
import { splitAround } from "../src/text/spaces";

test("only the white space that differs is set off", () => {
  deepEqual(splitAround("a b ", "a b"), ["a b", " ", ""]);
  deepEqual(splitAround("a b", "a b "), ["a b", "", ""]);
  deepEqual(splitAround("\tx y", "  x y"), ["", "\t", "x y"]);
});

test("an added message is paired with a removed one that differs only in white space", () => {
  const messages = (...texts: string[]) =>
    texts.map((value) => ({ role: "user", blocks: [{ kind: "text", value }] }) as Message);
  const added = messages("go on ", "other", "same");
  const twins = lookalikes([
    { fate: "removed", start: 3, messages: messages("same", "go on") },
    { fate: "added", start: 3, messages: added },
  ]);
  deepEqual(
    added.map((message) => twins.get(message)?.place),
    [4, undefined, undefined],
  );
});
