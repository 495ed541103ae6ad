import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { valueWithoutCodes, withoutCodes } from "../src/text/terminal";

test("a terminal's codes go, and the text between them stays", () => {
  equal(withoutCodes("\x1b[1;38;5;246m1 failed\x1b(B\x1b[m, \x1b[2K\x1b[?25l41 passed"), "1 failed, 41 passed");
  equal(withoutCodes("\x1b]8;;file:///a\x1b\\a.go\x1b]8;;\x07"), "a.go");
  equal(withoutCodes("clipped \x1b[38;5"), "clipped ");
  equal(withoutCodes(String.raw`{"out":"\u001b[31mred\u001b[0m \\u001b[1m`), String.raw`{"out":"red \\u001b[1m`);
});

test("text that only writes about codes is left alone", () => {
  for (const text of ["a[31m", String.raw`printf '\x1b[31m\u001b[0m'`, "\x1b]unended title\nnext"]) {
    equal(withoutCodes(text), text);
  }
});

test("codes go at any depth, and a value without them is the same value", () => {
  deepEqual(valueWithoutCodes({ a: ["\x1b[31mred", 1, null] }), { a: ["red", 1, null] });
  const value = { a: ["red", { b: 1 }] };
  equal(valueWithoutCodes(value), value);
});
