import { deepEqual, ok } from "node:assert/strict";
import { test } from "node:test";
import { compare, lineDiff } from "../src/prompt/compare";
import { readSent, type Shape } from "../src/prompt/shape";

function request(texts: string[], more: object = {}): Shape {
  const shape = readSent({ messages: texts.map((content) => ({ role: "user", content })), ...more });
  ok(shape);
  return shape;
}

function runs(before: string[], after: string[]): string[] {
  return compare(request(before), request(after)).messages.map(
    ({ fate, start, messages }) => `${fate} from ${start}: ${messages.map((message) => message.blocks[0]?.value)}`,
  );
}

test("a changed line comes with two lines on each side", () => {
  deepEqual(lineDiff("1\n2\n3\n4\n5\n6\n7", "1\n2\n3\nfour\n5\n6\n7"), [
    { old_start: 2, new_start: 2, lines: [" 2", " 3", "-4", "+four", " 5", " 6"] },
  ]);
  deepEqual(lineDiff("same", "same"), []);
});

test("runs of messages are numbered in the request that holds them", () => {
  deepEqual(runs(["a"], ["a", "b", "c"]), ["kept from 0: a", "added from 1: b,c"]);
  deepEqual(runs(["a", "b", "c", "d", "e"], ["a", "summary", "d"]), [
    "kept from 0: a",
    "removed from 1: b,c",
    "added from 1: summary",
    "kept from 2: d",
    "removed from 4: e",
  ]);
});

test("tools are matched by name, in any order", () => {
  const before = request([], { tools: [{ name: "Gone" }, { name: "Same" }, { name: "Edit", description: "old" }] });
  const after = request([], { tools: [{ name: "Edit", description: "new" }, { name: "New" }, { name: "Same" }] });
  deepEqual(
    compare(before, after).tools?.map(({ name, fate }) => `${name} ${fate}`),
    ["Edit changed", "New added", "Gone removed"],
  );
});

test("tools in another order are told from unchanged ones", () => {
  const listing = (...names: string[]): Shape => request([], { tools: names.map((name) => ({ name })) });
  const { tools, toolsMoved } = compare(listing("a", "b"), listing("b", "a"));
  deepEqual([tools, toolsMoved], [[], true]);
});

test("the system prompt and the settings are compared apart", () => {
  const { system, settings } = compare(
    request([], { system: "a", model: "x" }),
    request([], { system: "b", model: "y" }),
  );
  deepEqual(system?.[0]?.lines, ["-a", "+b"]);
  deepEqual(settings?.[0]?.lines, [" {", '-  "model": "x"', '+  "model": "y"', " }"]);
});

test("a moved cache marker is no change", () => {
  const marked = (marker: object): Shape => {
    const content = [{ type: "text", text: "a", ...marker }];
    return request([], {
      system: content,
      tools: [{ name: "Bash", ...marker }],
      messages: [{ role: "user", content: [...content, { type: "tool_result", content }] }],
    });
  };
  const { messages, ...others } = compare(marked({ cache_control: { type: "ephemeral" } }), marked({}));
  deepEqual(others, { system: [], tools: [], toolsMoved: false, settings: [] });
  deepEqual(
    messages.map((run) => run.fate),
    ["kept"],
  );
});

test("a comparison that runs out of time reports everything as replaced", (t) => {
  let now = 0;
  t.mock.method(Date, "now", () => (now += 5000));
  deepEqual(lineDiff("a\nb", "b\na"), [{ old_start: 1, new_start: 1, lines: ["-a", "-b", "+b", "+a"] }]);
  deepEqual(runs(["a", "b"], ["b", "a"]), ["removed from 0: a,b", "added from 0: b,a"]);
});
