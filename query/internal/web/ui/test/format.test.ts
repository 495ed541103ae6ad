import { equal } from "node:assert/strict";
import { test } from "node:test";
import { byteLength, compact, count, money, moneyAtLeast, oneLine, size } from "../src/text/format";

test("a small cost is never shown as zero", () => {
  equal(money(0), "0.00");
  equal(money(0.0000123), "0.000012");
  equal(money(0.094), "0.094");
  equal(moneyAtLeast(0.1655), "0.16");
  equal(moneyAtLeast(0.29), "0.29");
  equal(money(0.096), "0.10");
  equal(money(1234.5), "1,234.50");
});

test("a size moves to the next unit before it would round to 1000", () => {
  equal(size(999), "999 B");
  equal(size(1000), "1.0 kB");
  equal(size(999_949), "999.9 kB");
  equal(size(999_950), "1.0 MB");
});

test("counts are grouped, and only one is singular", () => {
  equal(count(0, "talk"), "0 talks");
  equal(count(1, "talk"), "1 talk");
  equal(count(1200, "talk"), "1,200 talks");
  equal(compact(1_250_000), "1.3M");
});

test("a text's length in bytes is that of its UTF-8", () => {
  equal(byteLength("aé😀"), 7);
});

test("a row shows the start of a text on one line", () => {
  equal(oneLine("  rm -rf\n\tbuild/*  "), "rm -rf build/*");
  equal(oneLine("x".repeat(1000)).length, 400);
});
