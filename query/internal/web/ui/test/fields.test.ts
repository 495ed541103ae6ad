// Bodies are made at random from the providers' own names, in right places and wrong ones.
import { ok } from "node:assert/strict";
import { test } from "node:test";
import { compare } from "../src/prompt/compare";
import { readResponse, readSent, type Shape } from "../src/prompt/shape";
import { blockTexts, messageTexts, valueTexts } from "../src/prompt/shown";
import { assemble } from "../src/prompt/thread";

const names = `role content parts text name id call_id tool_use_id tool_call_id input args arguments output response
  thinking thought reasoning_content refusal tool_calls invalid_tool_calls tool_call_chunks function_call function
  functionCall functionResponse additional_kwargs kwargs data lc is_error status message type functionDeclarations
  __proto__`.split(/\s+/);
const types = `text thinking tool_use server_tool_use tool_result tool_call function function_call function_call_output
  message constructor image`.split(/\s+/);
const likely = ["content", "tool_calls", "role", "kwargs", "text"];

/** Makes JSON texts in which each word, such as w12w, occurs once, as a string or as a name. */
function maker(seed: number): (keys: string[]) => string {
  let words = 0;
  const below = (n: number): number => {
    seed = (seed * 48271) % 2147483647;
    return seed % n;
  };
  const pick = (from: string[]): string => from[below(from.length)] ?? "";
  const word = (): string => `w${words++}w`;
  const some = (make: () => string): string[] => Array.from({ length: 1 + below(3) }, make);
  const object = (depth: number): string => {
    const members = new Map(some(() => pick(below(3) ? names : likely)).map((name) => [name, value(depth - 1)]));
    if (below(2)) members.set("type", `"${pick(types)}"`);
    if (below(4) === 0) members.set("role", `"${pick(["system", "developer", "user"])}"`);
    if (below(3) === 0) members.set(word(), value(0));
    return `{${[...members].map(([name, member]) => `"${name}":${member}`)}}`;
  };
  const value = (depth: number): string => {
    const kind = below(depth > 0 ? 9 : 4);
    if (kind === 0) return pick(["null", "true", "1", '""', "[]", "{}"]);
    if (kind < 4) return `"${word()}"`;
    return kind < 7 ? object(depth) : `[${some(() => value(depth - 1))}]`;
  };
  return (keys) => `{${keys.map((key) => `"${key}":${below(4) ? `[${some(() => object(3))}]` : value(3)}`)}}`;
}

const wordsOf = (text: string): string[] => text.match(/w\d+w/g) ?? [];

function shown({ system, tools, messages, rest }: Shape): Set<string> {
  const others = [...tools.map((tool) => tool.definition), rest].flatMap(valueTexts);
  return new Set(wordsOf([...system.flatMap(blockTexts), ...messages.flatMap(messageTexts), ...others].join(" ")));
}

function request(body: string): Shape | undefined {
  const sent = readSent(JSON.parse(body));
  return sent && assemble(sent, []);
}

test("all that a request or a response holds is shown", () => {
  const make = maker(1);
  let read = 0;
  for (let i = 0; i < 1000; i++) {
    const [sent, answer] = [
      make(["messages", "system", "tools", "input"]),
      make([["content", "choices", "output"][i % 3] ?? "", "usage"]),
    ];
    for (const [body, shape] of [
      [sent, request(sent)],
      [answer, readResponse(JSON.parse(answer))],
    ] as const) {
      if (!shape) continue;
      read++;
      const words = shown(shape);
      for (const word of wordsOf(body)) ok(words.has(word), `${word} is dropped from ${body}`);
    }
  }
  ok(read > 1500);
});

test("a change anywhere in a request is reported, and none where there is none", () => {
  const make = maker(2);
  const differ = (before: Shape, after: Shape): boolean => {
    const { system, tools, settings, messages } = compare(before, after);
    return [system, tools, settings].some((part) => part?.length) || messages.some((run) => run.fate !== "kept");
  };
  for (let i = 0; i < 150; i++) {
    const body = make(["messages", "system", "tools"]);
    const before = request(body);
    if (!before) continue;
    ok(!differ(before, request(body) ?? before));
    for (const word of wordsOf(body)) {
      ok(differ(before, request(body.replace(word, "other")) ?? before), `${word} is not compared in ${body}`);
    }
  }
});
