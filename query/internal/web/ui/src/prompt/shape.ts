// Reads the bodies of several providers into one shape: Anthropic's Messages,
// OpenAI's Chat Completions and Responses, Gemini, and LangChain's messages.
// What is not recognised is kept as JSON.
import { asList, asObject, asString, isObject, type JSONObject } from "../text/json";
import { Members, rows } from "./members";
import { type Block, blocks, type Message, message } from "./message";

export interface Tool {
  name: string;
  definition: unknown;
}

/** A request or a response. */
export interface Shape {
  system: Block[];
  tools: Tool[];
  messages: Message[];
  /** Every other member of the body. */
  rest: JSONObject;
}

function tool(definition: unknown): Tool {
  if (!isObject(definition)) return { name: "unnamed", definition };
  const m = new Members(definition);
  if (m.unwrap("function")) m.is("type", "function");
  const { name, type } = m.left;
  return { name: asString(name) || asString(type) || Object.keys(definition)[0] || "unnamed", definition: m.left };
}

/** Gemini groups its functions in one entry, which may name other tools too. */
function tools(entry: unknown): Tool[] {
  const m = new Members(asObject(entry));
  const group = m.list("functionDeclarations", "function_declarations");
  return (group ? [...group, ...Object.values(m.more)] : [entry]).map(tool);
}

/** A message as a part of the system prompt. */
function instructions({ role, blocks, more }: Message): Block[] {
  const m = new Members(role === "system" ? {} : { role }).add(more, "message");
  const last = blocks.at(-1) ?? { kind: "text", value: undefined };
  return [...blocks.slice(0, -1), { ...last, ...new Members(last.more ?? {}).add(m.left, "message").more }];
}

/** A request with all of its messages as messages. */
export function readSent(value: unknown): Shape | undefined {
  const m = new Members(asObject(value));
  const sent = m.take(["messages", "input", "contents"]);
  if (sent === undefined) return undefined;
  const system = m.take(["system", "instructions", "systemInstruction", "system_instruction"]);
  // LangChain wraps the messages in a batch.
  const items = [sent].flat().flatMap((item) => (isObject(asList(item)[0]) ? item : [item]));
  return {
    system: asObject(system).parts ? instructions(message(system, "system")) : blocks(system),
    tools: (m.list("tools", "functions") ?? []).flatMap(tools),
    messages: items.map((item) => message(item)),
    rest: m.left,
  };
}

/** Makes the leading system messages a part of the system prompt. */
export function withPreamble<S extends Shape>(shape: S): S {
  const { system, messages } = shape;
  const turn = messages.findIndex(({ role }) => role !== "system" && role !== "developer");
  const end = turn < 0 ? messages.length : turn;
  return {
    ...shape,
    system: [...system, ...messages.slice(0, end).flatMap(instructions)],
    messages: messages.slice(end),
  };
}

function choice(item: unknown): Message {
  const m = new Members(asObject(item));
  const inner = m.object("message", "content");
  if (!inner) return message(item, "assistant");
  const { more, ...read } = message(inner, "assistant");
  // LangChain repeats the message's text beside it.
  m.is("text", read.blocks.flatMap((block) => (block.kind === "text" ? [block.value] : [])).join(""));
  return { ...read, ...new Members(more ?? {}).add(m.left, "choice").more };
}

export function readResponse(value: unknown): Shape | undefined {
  const body = asObject(value);
  const m = new Members(body);
  const shape = (messages: Message[], rest: JSONObject): Shape => ({ system: [], tools: [], messages, rest });
  if (body.content !== undefined || asObject(body.kwargs).content !== undefined) {
    const { more = {}, ...answer } = message(body, "assistant");
    return shape([answer], more);
  }
  const output = m.list("output")?.map((item) => message(item));
  if (output) return shape(output, m.left);
  const choices = m.list("choices", "candidates", "generations")?.flat().map(choice) ?? [];
  return choices.length > 0 ? shape(choices, m.left) : undefined;
}

/** Why the model stopped, wherever its provider says so. */
export function stopReason({ messages, rest }: Shape): string {
  const reasons = [rest, ...messages.map((message) => message.more ?? {})]
    .flatMap(rows)
    .filter(
      ([path, text]) => /(^|\.)((stop|finish|done)_?reason|incomplete_details\.reason)$/i.test(path) && text !== "null",
    );
  return [...new Set(reasons.map(([, text]) => text))].join(", ") || asString(rest.status);
}
