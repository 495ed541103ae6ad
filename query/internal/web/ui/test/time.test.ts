import { equal } from "node:assert/strict";
import { test } from "node:test";
import {
  ago,
  clock,
  clockBeside,
  date,
  dateTime,
  duration,
  fromWallClock,
  otherDay,
  span,
  wallClock,
} from "../src/text/time";

process.env.TZ = "America/New_York";

function choose(zone: "UTC" | "local"): void {
  Object.defineProperty(globalThis, "localStorage", { value: { getItem: () => zone }, configurable: true });
}

const winter = Date.parse("2026-01-15T03:04:05Z");
const summer = Date.parse("2026-07-15T03:04:05Z");
const hour = 3_600_000;

test("an instant is shown with the offset that its zone had then, and is read back", () => {
  for (const [zone, ms, wall] of [
    ["UTC", winter, "2026-01-15T03:04:05"],
    ["local", winter, "2026-01-14T22:04:05"],
    ["local", summer, "2026-07-14T23:04:05"],
  ] as const) {
    choose(zone);
    equal(wallClock(ms), wall);
    equal(fromWallClock(wall), ms);
  }
  equal(dateTime(winter), "14 Jan 2026, 22:04");
});

test("a missing or impossible time is not shown as 1970", () => {
  choose("UTC");
  equal(clock(0), "");
  equal(date(0), "No date");
  equal(date(9e15), "No date");
  equal(dateTime(0), "No time");
  equal(fromWallClock(""), undefined);
  equal(fromWallClock("noon"), undefined);
});

test("a span repeats the date only when the reader's day changes", () => {
  choose("UTC");
  equal(span(winter, winter + 1000), "15 Jan 2026, 03:04");
  equal(span(0, winter), "15 Jan 2026, 03:04");
  equal(span(winter, winter + 3 * hour), "15 Jan 2026, 03:04 – 06:04");
  choose("local");
  equal(span(winter, winter + 3 * hour), "14 Jan 2026, 22:04 – 15 Jan 2026, 01:04");
});

test("a time has its date unless the reader knows the day", () => {
  choose("UTC");
  equal(clockBeside(winter + 3 * hour, winter), "06:04:05");
  equal(clockBeside(winter, winter + 365 * 24 * hour), "15 Jan 2026, 03:04:05");
  equal(clockBeside(winter, 0), "15 Jan 2026, 03:04:05");
  equal(clockBeside(0, winter), "");
  choose("local");
  equal(clockBeside(winter + 3 * hour, winter), "15 Jan 2026, 01:04:05");
});

test("a short date has its year only if that differs", () => {
  choose("UTC");
  equal(otherDay(winter + hour, winter), "");
  equal(otherDay(0, winter), "");
  equal(otherDay(summer, winter), "15 Jul");
  equal(otherDay(winter - 20 * 24 * hour, winter), "26 Dec 2025");
  equal(otherDay(winter, 0), "15 Jan 2026");
});

test("a duration has at most two units, and rounding carries into the larger", () => {
  equal(duration(999), "999 ms");
  equal(duration(1000), "1.0 s");
  equal(duration(59_949), "59.9 s");
  equal(duration(59_950), "1 min");
  equal(duration(61_000), "1 min 1 s");
  equal(duration(hour - 400), "1 h");
  equal(duration(1.5 * hour), "1 h 30 min");
  equal(duration(49 * hour), "2 d 1 h");
});

test("an age is in whole units, also when a sender's clock is ahead", (t) => {
  t.mock.method(Date, "now", () => winter);
  equal(ago(winter - 59_000), "just now");
  equal(ago(winter - 119_000), "1 minute ago");
  equal(ago(winter - 23.9 * hour), "23 hours ago");
  equal(ago(winter - 72 * hour), "3 days ago");
  equal(ago(winter + 2 * hour), "in 2 hours");
});
