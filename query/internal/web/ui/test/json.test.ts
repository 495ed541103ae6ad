import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { asList, asObject, asString, parse, pretty, without } from "../src/text/json";

test("text that is not JSON parses to undefined, and null to null", () => {
  deepEqual(parse('{"a":[1,"b"]}'), { a: [1, "b"] });
  equal(parse("null"), null);
  for (const text of ["", '{"clipped":"ab', "1 2"]) equal(parse(text), undefined);
});

test("a number keeps its spelling, and is no object", () => {
  const numbers = ["12345678901234567890", "1.0", "1e3", "7"];
  const parsed = asList(parse(`[${numbers}]`));
  deepEqual(parsed.map(pretty), numbers);
  deepEqual(parsed.map(asObject), [{}, {}, {}, {}]);
});

test("a value of the wrong type reads as empty", () => {
  for (const value of [null, undefined, 1, "a", [1]]) deepEqual(asObject(value), {});
  for (const value of [null, "a", { length: 1 }]) deepEqual(asList(value), []);
  for (const value of [null, 1, ["a"]]) equal(asString(value), "");
});

test("a string is printed as it is, and any other value as JSON", () => {
  equal(pretty('C:\\tmp "a"'), 'C:\\tmp "a"');
  equal(pretty({ a: 1 }), '{\n  "a": 1\n}');
  equal(pretty(null), "null");
  equal(pretty(undefined), "");
});

test("leaving keys out keeps a member named __proto__ and changes no input", () => {
  const object = asObject(parse('{"__proto__":1,"b":2}'));
  equal(JSON.stringify(without(object, ["b"])), '{"__proto__":1}');
  equal(object.b, 2);
});
