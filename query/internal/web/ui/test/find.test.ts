import { equal } from "node:assert/strict";
import { test } from "node:test";
import { matches, mostMatches, patternOf } from "../src/prompt/find";
import { message } from "../src/prompt/message";
import { messageTexts } from "../src/prompt/shown";

function found(sought: string, item: unknown): number {
  const pattern = patternOf(sought);
  return pattern ? [...matches(messageTexts(message(item)), pattern)].length : -1;
}

test("what is shown is found as it is typed or pasted, however its body spells it", () => {
  const input = { edits: [{ command: 'echo "hello" C:\\tmp\n(a+b)*' }] };
  const used = { type: "tool_use", id: "toolu_7", name: "Bash", input };
  const called = { id: "toolu_7", function: { name: "Bash", arguments: JSON.stringify(input) } };
  for (const item of [{ content: [used] }, { tool_calls: [called] }]) {
    for (const sought of ['echo "hello"', "c:\\TMP", " toolu_7\t", "tmp (a+b)*", "Tool call: Bash", "edits[0]"]) {
      equal(found(sought, item), 1, sought);
    }
    for (const sought of ['\\"hello', "\\n", "a.b"]) equal(found(sought, item), 0, sought);
  }
  equal(found("alice", { role: "user", name: "Alice", content: "I am alice." }), 2);
  equal(found("1 failed", "\x1b[31m1\x1b[0m failed"), 1);
});

test("an image's bytes are no text, blanks seek nothing, and matches are counted up to a limit", () => {
  equal(found("AAAA", { content: [{ type: "image", data: `iVBORw0KGgo${"A".repeat(40)}` }] }), 0);
  equal(found("  ", "a  b"), -1);
  equal(found("a", "a".repeat(3 * mostMatches)), mostMatches);
});
