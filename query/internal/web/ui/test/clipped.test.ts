import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { parseStart } from "../src/text/json";

test("clipped arguments are read as far as they go", () => {
  deepEqual(parseStart('{"command":"echo \\"a, {\\"\\nrm -'), { command: 'echo "a, {"\nrm -' });
  deepEqual(parseStart('{"edits":[{"old":"a"},{"old":"b\\u00'), { edits: [{ old: "a" }, { old: "b" }] });
  deepEqual(parseStart('{"a":"b\\'), { a: "b" });
  deepEqual(parseStart('{"a":"b","time'), { a: "b" });
  deepEqual(parseStart('{"a":"b","timeout":12'), { a: "b" });
  equal(parseStart("rm -rf {a,b}"), undefined);
});
