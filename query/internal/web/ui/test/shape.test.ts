import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import type { Block } from "../src/prompt/message";
import { readResponse, readSent, type Shape, stopReason, withPreamble } from "../src/prompt/shape";

const text = (value: unknown): Block => ({ kind: "text", value });
const reasoning: Block = { kind: "reasoning", label: "Reasoning", value: "Hmm." };
const input = { command: "ls" };
const call: Block = { kind: "call", label: "Tool call: Bash", id: "t1", value: input };
const result: Block = { kind: "result", label: "Tool result", id: "t1", value: "a\nb" };
const schema = { name: "Bash", description: "Runs a command." };
const cached = { cache_control: { type: "ephemeral" } };
const serialized = (name: string, kwargs: object): object => ({ id: ["langchain", "messages", name], kwargs });
const openAICall = { id: "t1", type: "function", function: { name: "Bash", arguments: JSON.stringify(input) } };

function readRequest(body: unknown): Shape | undefined {
  const sent = readSent(body);
  return sent && withPreamble(sent);
}

const blocksOf = (shape: Shape | undefined): Block[] | undefined => shape?.messages.flatMap((m) => m.blocks);

test("an Anthropic request is read into its sections", () => {
  const lines = ["a", "b"].map((line) => ({ type: "text", text: line }));
  const body = {
    model: "m",
    system: [{ type: "text", text: "Be brief.", ...cached }],
    tools: [{ ...schema, ...cached }],
    messages: [
      { role: "user", content: "List." },
      {
        role: "assistant",
        content: [
          { type: "thinking", thinking: "Hmm." },
          { type: "tool_use", id: "t1", name: "Bash", input },
        ],
      },
      {
        role: "user",
        content: [
          { type: "tool_result", tool_use_id: "t1", content: lines },
          { type: "tool_result", tool_use_id: "t2", content: "denied", is_error: true },
        ],
      },
    ],
  };
  deepEqual(readRequest(body), {
    system: [{ ...text("Be brief."), more: cached }],
    tools: [{ name: "Bash", definition: { ...schema, ...cached } }],
    messages: [
      { role: "user", blocks: [text("List.")] },
      { role: "assistant", blocks: [reasoning, call] },
      { role: "user", blocks: [result, { kind: "result", label: "Tool error", id: "t2", value: "denied" }] },
    ],
    rest: { model: "m" },
  });
});

test("only the leading system messages of a Chat Completions request are its system prompt", () => {
  const body = {
    tools: [{ type: "function", function: schema }],
    messages: [
      { role: "system", content: "One." },
      { role: "developer", content: "Two." },
      { role: "assistant", content: null, reasoning_content: "Hmm.", tool_calls: [openAICall] },
      { role: "tool", tool_call_id: "t1", content: "a\nb" },
      { role: "system", content: "Later." },
    ],
  };
  deepEqual(readRequest(body), {
    system: [text("One."), { ...text("Two."), more: { role: "developer" } }],
    tools: [{ name: "Bash", definition: schema }],
    messages: [
      { role: "assistant", blocks: [reasoning, call] },
      { role: "tool", blocks: [result] },
      { role: "system", blocks: [text("Later.")] },
    ],
    rest: {},
  });
});

test("a Responses request has items without roles, or is one string", () => {
  const shape = readRequest({
    instructions: "Be brief.",
    tools: [{ type: "web_search" }],
    input: [
      { type: "function_call", call_id: "t1", name: "Bash", arguments: JSON.stringify(input) },
      { type: "function_call_output", call_id: "t1", output: "a\nb" },
    ],
  });
  deepEqual(shape?.system, [text("Be brief.")]);
  equal(shape?.tools[0]?.name, "web_search");
  deepEqual(blocksOf(shape), [call, result]);
  deepEqual(readRequest({ input: "Hello." })?.messages, [{ role: "user", blocks: [text("Hello.")] }]);
});

test("a Gemini request has parts, and groups its tools", () => {
  const parts = [{ text: "Hmm.", thought: true }, { functionCall: { id: "t1", name: "Bash", args: input } }];
  const shape = readRequest({
    systemInstruction: { parts: [{ text: "Be brief." }] },
    tools: [{ functionDeclarations: [schema, { name: "Read" }] }],
    contents: [{ role: "model", parts }],
  });
  deepEqual(shape?.system, [text("Be brief.")]);
  deepEqual(
    shape?.tools.map((tool) => tool.name),
    ["Bash", "Read"],
  );
  deepEqual(shape?.messages, [{ role: "model", blocks: [reasoning, call] }]);
});

test("LangChain's messages come in a batch, or as pairs", () => {
  const batch = [
    serialized("SystemMessage", { content: "Be brief." }),
    serialized("HumanMessage", { content: "List." }),
    serialized("AIMessageChunk", {
      content: "",
      tool_calls: [{ type: "tool_call", id: "t1", name: "Bash", args: input }],
    }),
  ];
  const shape = readRequest({ messages: [batch] });
  deepEqual(shape?.system, [text("Be brief.")]);
  deepEqual(shape?.messages, [
    { role: "human", blocks: [text("List.")] },
    { role: "ai", blocks: [call] },
  ]);
  deepEqual(readRequest({ messages: [["human", "Hi."]] })?.messages, [{ role: "human", blocks: [text("Hi.")] }]);
});

test("a tool call that LangChain lists in several places is one call", () => {
  const listed = { type: "tool_call", id: "t1", name: "Bash", args: input };
  const used = { type: "tool_use", id: "t1", name: "Bash", input };
  const read = (kwargs: object): Block[] | undefined => {
    const sent = readRequest({ messages: [serialized("AIMessage", { tool_calls: [listed], ...kwargs })] });
    equal(sent?.messages[0]?.more, undefined);
    deepEqual(blocksOf(readResponse({ content: "", tool_calls: [listed], ...kwargs })), blocksOf(sent));
    return blocksOf(sent);
  };
  deepEqual(read({ content: [used] }), [call]);
  deepEqual(read({ content: [{ functionCall: { name: "Bash", args: input } }] }), [call]);
  deepEqual(read({ content: [{ ...used, input: {}, index: 1 }] }), [{ ...call, more: { index: 1 } }]);
  deepEqual(read({ tool_call_chunks: [{ id: "t1", name: "Bash", args: JSON.stringify(input) }] }), [call]);
  deepEqual(read({ additional_kwargs: { tool_calls: [openAICall] } }), [call]);
  deepEqual(read({ additional_kwargs: { function_call: openAICall.function } }), [call]);
  deepEqual(read({ content: [{ ...used, input: { command: "rm" } }] }), [
    { ...call, value: { command: "rm" }, more: { tool_calls: input } },
  ]);
  deepEqual(read({ content: [{ ...used, id: "t0" }] }), [{ ...call, id: "t0" }, call]);
  deepEqual(read({ tool_calls: [listed, listed] }), [call, call]);
});

test("a failed tool and an invalid call are named as such", () => {
  const messages = [
    serialized("AIMessage", { content: "", invalid_tool_calls: [{ name: "ls", args: "{x", id: "1", error: "bad" }] }),
    serialized("ToolMessage", { content: "boom", tool_call_id: "1", name: "ls", status: "error" }),
  ];
  deepEqual(blocksOf(readRequest({ messages })), [
    { kind: "call", label: "Invalid tool call: ls", id: "1", value: "{x", more: { error: "bad" } },
    { kind: "result", label: "Tool error: ls", id: "1", value: "boom", more: { status: "error" } },
  ]);
});

test("what is not recognised is kept", () => {
  const image = { type: "image", source: { data: "AAAA" } };
  const content = [
    image,
    { type: "tool_result", tool_use_id: "t1", content: [{ type: "text", text: "a" }, image] },
    { ...openAICall, function: { name: "Bash", arguments: '{"command":' } },
  ];
  deepEqual(blocksOf(readRequest({ messages: [{ role: "user", content }] })), [
    { kind: "other", label: "image", value: { source: image.source } },
    { ...result, value: [{ type: "text", text: "a" }, image] },
    { ...call, value: '{"command":' },
  ]);
});

test("each provider's response gives its blocks, and keeps why it stopped", () => {
  for (const [body, reason] of [
    [{ content: [{ type: "text", text: "Hi." }], stop_reason: "end_turn" }, "end_turn"],
    [{ output: [{ role: "assistant", content: [{ text: "Hi." }] }], status: "completed" }, "completed"],
    [{ choices: [{ index: 0, message: { content: "Hi." }, finish_reason: "stop" }] }, "stop"],
    [{ candidates: [{ content: { parts: [{ text: "Hi." }] }, finishReason: "STOP" }] }, "STOP"],
    [
      {
        generations: [
          [
            {
              text: "Hi.",
              message: serialized("AIMessage", { content: "Hi.", response_metadata: { stop_reason: "max_tokens" } }),
            },
          ],
        ],
      },
      "max_tokens",
    ],
  ]) {
    deepEqual(blocksOf(readResponse(body)), [text("Hi.")]);
    const shape = readResponse(body);
    equal(shape && stopReason(shape), reason);
  }
  deepEqual(blocksOf(readResponse({ generations: [[{ text: "Hi." }]] })), [text("Hi.")]);
});

test("a body of no known provider has no shape", () => {
  for (const body of [undefined, null, "text", [], { error: "overloaded" }, { messages: null, choices: [] }]) {
    equal(readRequest(body), undefined);
    equal(readResponse(body), undefined);
  }
});
