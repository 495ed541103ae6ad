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

test("a size reads as it does in the command-line tool", () => {
  equal(size(1), "1 byte");
  equal(size(1023), "1,023 bytes");
  equal(size(1024), "1.0 KiB");
  equal(size(10_230), "10 KiB");
  equal(size(4_600_000), "4.4 MiB");
  equal(size(48 << 20), "48 MiB");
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
