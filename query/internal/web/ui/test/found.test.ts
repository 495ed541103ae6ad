import { equal } from "node:assert/strict";
import { test } from "node:test";
import { locate, seam } from "../src/search/locate";

/** The shown text with brackets around the matches, which the snippet has in brackets. A bar parts two nodes. */
function marked(bracketed: string, shown: string): string {
  const matches = [...bracketed.matchAll(/\[(.*?)\]/gs)].map(({ index, 1: word = "" }, i) => ({
    start: index - 2 * i,
    end: index - 2 * i + word.length,
  }));
  const places = locate({ snippet: bracketed.replace(/[[\]]/g, ""), matches }, shown.replaceAll("|", seam));
  return places.reduceRight(
    (text, [start, end]) => `${text.slice(0, start)}[${text.slice(start, end)}]${text.slice(end)}`,
    shown,
  );
}

test("the words are marked where they stand together, and nowhere else", () => {
  equal(
    marked("x [connection] [refused]", "connection ok; connection refused"),
    "connection ok; [connection] [refused]",
  );
  equal(marked("[rm] [-rf] a", "rm b; rm -rf a"), "rm b; [rm] [-rf] a");
});

test("a whole word is not found in a longer one, and a beginning is", () => {
  equal(marked("then [TS2304]:", "TS230450 then TS2304:"), "TS230450 then [TS2304]:");
  equal(marked("fetch[Customer]Orders", "fetchCustomerOrders"), "fetch[Customer]Orders");
  equal(marked("删除[配置]文件", "删除配置文件"), "删除[配置]文件");
});

test("formatting and layout may stand between the words", () => {
  equal(marked("**[never]** `[delete]`", "never| |delete"), "[never]| |[delete]");
  equal(marked("[command]: [ls]", "command|ls"), "[command]|[ls]");
});

test("a match is text, and is marked whole or not at all", () => {
  equal(marked("[a.c(*)]", "abc() a.c(*)"), "abc() [a.c(*)]");
  equal(marked("[/repo/a.go]", "a.go"), "a.go");
});
