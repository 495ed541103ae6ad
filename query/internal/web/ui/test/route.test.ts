import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { integer, queryString } from "../src/app/route";

test("a link leaves out empty parameters, keeps zero and repeats a list's name", () => {
  equal(queryString({ a: "", b: undefined, offset: 0, kind: ["x", "y"], none: [] }), "?offset=0&kind=x&kind=y");
  equal(queryString({}), "?");
});

test("any id survives a link", () => {
  const conversation = "a/../b?c=d&e#f +%2F é😀";
  const url = new URL(queryString({ conversation }), "http://localhost/prefix/");
  equal(url.pathname, "/prefix/");
  deepEqual([...url.searchParams], [["conversation", conversation]]);
});

test("only a decimal that a number holds exactly is an integer", () => {
  deepEqual(["0", "-7", "1767225600000"].map(integer), [0, -7, 1_767_225_600_000]);
  for (const text of [undefined, "", " 1", "1.5", "1e3", "0x10", "12abc", "9007199254740993"]) {
    equal(integer(text), undefined, text);
  }
});
