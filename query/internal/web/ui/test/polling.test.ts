import { equal, ok } from "node:assert/strict";
import { test } from "node:test";
import { pause } from "../src/app/polling";

const [second, hour] = [1000, 3_600_000];

/** How many questions a tab asks in eight hours. */
function asked(unchanged: (now: number) => number, idle: (now: number) => number): number {
  let n = 0;
  for (let now = 0; now < 8 * hour; now += pause(5 * second, unchanged(now), idle(now))) n++;
  return n;
}

const always = () => 0;
const never = (now: number) => now;

test("a reader who watches something change is told within five seconds", () => {
  equal(pause(5 * second, 0, 0), 5 * second);
});

test("a reader of what does not change asks twice a minute", () => {
  equal(pause(5 * second, hour, 0), 30 * second);
});

test("a tab that is left open asks about twelve times an hour, whether or not the answer changes", () => {
  ok(asked(always, never) < 130);
  ok(asked(never, never) < 130);
  equal(pause(5 * second, 100 * hour, 100 * hour), 300 * second);
});
