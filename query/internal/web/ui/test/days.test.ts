import { deepEqual, equal, throws } from "node:assert/strict";
import { test } from "node:test";
import { addDays, dateName, dayAt, daysBetween, daysOf, isDay, monthBefore } from "../src/usage/days";

// No answer may depend on the zone of the reader's machine.
process.env.TZ = "America/Los_Angeles";

test("only YYYY-MM-DD is a day", () => {
  equal(isDay("2028-02-29"), true);
  for (const text of [undefined, "", "2026-1-5", "2026-13-01", "0999-01-01", "2026-01-05T00:00"]) {
    equal(isDay(text), false, text);
  }
});

test("days are counted across leap days, years and changes of clocks", () => {
  for (const [from, days, to] of [
    ["2028-02-28", 2, "2028-03-01"],
    ["2026-01-01", -1, "2025-12-31"],
    ["2026-03-07", 2, "2026-03-09"],
  ] as const) {
    equal(addDays(from, days), to);
    equal(daysBetween(from, to), days);
  }
});

test("an instant's day depends on the zone", () => {
  const instant = Date.parse("2026-01-01T10:30:00Z");
  equal(dayAt(instant, "Pacific/Pago_Pago"), "2025-12-31");
  equal(dayAt(instant, "UTC"), "2026-01-01");
  equal(dayAt(instant, "Pacific/Kiritimati"), "2026-01-02");
  throws(() => dayAt(instant, "Nowhere/Else"), RangeError);
});

test("a day or a month is named in words, and other text is left as it is", () => {
  equal(dateName("2026-03-01"), "1 Mar 2026");
  equal(dateName("2026-03"), "Mar 2026");
  equal(dateName("unknown"), "unknown");
});

test("a month has all its days", () => {
  deepEqual(daysOf("2028-02"), { from: "2028-02-01", to: "2028-02-29" });
  deepEqual(daysOf("2026-12"), { from: "2026-12-01", to: "2026-12-31" });
  throws(() => daysOf("2026-13"), /neither a day/);
});

test("the month before a day's may be in another year", () => {
  deepEqual(["2026-01-31", "2026-03-01"].map(monthBefore), ["2025-12", "2026-02"]);
});
