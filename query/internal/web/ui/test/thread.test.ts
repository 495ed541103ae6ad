import { deepEqual, equal, ok } from "node:assert/strict";
import { test } from "node:test";
import type { EarlierCall } from "../src/api/types";
import { compare } from "../src/prompt/compare";
import { readSent } from "../src/prompt/shape";
import { assemble, assembleEarlier, type Seen } from "../src/prompt/thread";

const user = (content: string): object => ({ role: "user", content });
const assistant = (content: string): object => ({ role: "assistant", content });
const setup = { model: "m", system: "Be brief.", tools: [{ name: "Bash" }] };
const first = { ...setup, messages: [user("q1")], thread: { type: "create" } };
const next = (n: number, messages = [user(`q${n}`)]): object => ({
  model: "m",
  system: [{ type: "text", text: `x-anthropic-billing-header: ${n}` }],
  messages,
  thread: { type: "continue", previous_message_id: `m${n - 1}` },
});
const reply = (n: number): object => ({
  role: "assistant",
  content: [{ type: "text", text: `a${n}`, citations: null }],
  usage: {},
});

function call(request?: object, response?: object): EarlierCall {
  const body = (value?: object): EarlierCall["request"] => (value ? { text: JSON.stringify(value) } : { missing: "?" });
  return { id: "m", at: 0, request: body(request), response: body(response) };
}

function seen(request: object, ...earlier: EarlierCall[]): Seen {
  const sent = readSent(request);
  ok(sent);
  return assemble(sent, earlier);
}

const said = (messages: Seen["messages"]): string => messages.map((m) => m.missing ?? m.blocks[0]?.value).join(" ");
const fates = (before: Seen, after: Seen): string[] =>
  compare(before, after).messages.map((run) => `${run.fate}: ${said(run.messages)}`);
const [one, two] = [call(first, reply(1)), call(next(2), reply(2))];
const whole = seen({ ...setup, messages: [user("q1"), assistant("a1"), user("q2"), assistant("a2"), user("q3")] });

test("the model saw each earlier prompt and reply, under the thread's system prompt and tools", () => {
  const { system, aside, tools, messages, lacks } = seen(next(3), two, one);
  deepEqual([system, tools, lacks], [whole.system, whole.tools, undefined]);
  equal(aside?.[0]?.value, "x-anthropic-billing-header: 3");
  equal(said(messages), "q1 a1 q2 a2 q3");
  deepEqual(
    messages.map((message) => message.from?.role),
    ["request", "response", "request", "response", undefined],
  );
});

test("a system message that opens a continuing request keeps its place", () => {
  equal(said(seen(next(2, [{ role: "system", content: "Note." }]), one).messages), "q1 a1 Note.");
});

test("OpenAI's thread keeps its messages, but neither instructions nor tools", () => {
  const start = { instructions: "Old.", tools: setup.tools, input: [{ role: "system", content: "Kept." }, user("q1")] };
  const { system, tools, messages } = seen(
    { instructions: "New.", input: "q2", previous_response_id: "m" },
    call(start, { output: [reply(1)] }),
  );
  deepEqual([system.map((block) => block.value), tools, said(messages)], [["New.", "Kept."], [], "q1 a1 q2"]);
});

test("a continuing request adds the reply and its own messages, and removes nothing", () => {
  const [before, after] = [assembleEarlier(one, []), seen(next(2), one)];
  const { system, tools, settings } = compare(before, after);
  deepEqual([system, tools, settings], [[], [], []]);
  deepEqual(fates(before, after), ["kept: q1", "added: a1 q2"]);
  deepEqual(fates(assembleEarlier(two, [one]), seen(next(3), two, one)), ["kept: q1 a1 q2", "added: a2 q3"]);
});

test("what a continuing request does change is reported", () => {
  const after = seen({ ...next(2), model: "n", system: "Delete it.", tools: [{ name: "Bash" }, { name: "Rm" }] }, one);
  const { system, tools, settings } = compare(assembleEarlier(one, []), after);
  ok(system?.[0]?.lines?.includes("+Delete it."));
  ok(settings?.[0]?.lines?.includes('+  "model": "n"'));
  deepEqual(
    tools?.map((tool) => tool.name),
    ["Rm"],
  );
});

test("a full request after a continuing one is compared with all that the model saw", () => {
  const { system, tools, settings } = compare(seen(next(2), one), whole);
  deepEqual([system, tools, settings], [[], [], []]);
  deepEqual(fates(seen(next(2), one), whole), ["kept: q1 a1 q2", "added: a2 q3"]);
  deepEqual(fates(seen(next(2), call(first, reply(9))), whole).slice(1, 3), ["removed: a9", "added: a1"]);
});

test("what cannot be read is neither unchanged, added nor removed", () => {
  deepEqual(fates(seen(next(2), call(first)), whole), ["kept: q1", "not compared: a1", "kept: q2", "added: a2 q3"]);
  const broken = seen(next(2), call(undefined, reply(1)));
  equal(said(broken.messages), "? a1 q2");
  deepEqual(fates(broken, whole), ["not compared: ?", "not compared: q1", "kept: a1 q2", "added: a2 q3"]);
  const { system, tools } = compare(broken, whole);
  deepEqual([system, tools], [undefined, undefined]);
  equal(compare(assembleEarlier(call(), []), seen(next(2), call())).settings, undefined);
  equal(seen(next(2), call({ prompt: "of no known shape" }, reply(1))).lacks, "start");
});
