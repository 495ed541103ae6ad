// Reads a message of any provider. A member is either read into a role, a label, an id or a
// value, or is kept under `more`. Only a word that the role or label repeats is in neither.
import type { EarlierCall } from "../api/types";
import { asList, asObject, asString, isObject, type JSONObject, parse } from "../text/json";
import { keyOf, Members } from "./members";

export interface Block {
  kind: "text" | "reasoning" | "call" | "result" | "other";
  /** Names the block, unless it is plain text. */
  label?: string;
  /** The id that pairs a tool call with its result. */
  id?: string;
  value: unknown;
  more?: JSONObject;
}

export interface Message {
  role: string;
  blocks: Block[];
  more?: JSONObject;
  /** The body that holds it, if that is of an earlier call of a thread. */
  from?: { call: EarlierCall; role: "request" | "response" };
  /** Why that body cannot be shown. The message then only stands in for what it held. */
  missing?: string;
}

const named = (what: string, name = "") => (name ? `${what}: ${name}` : what);

function call(part: unknown, what = "Tool call"): Block {
  if (!isObject(part)) return { kind: "call", label: what, value: part };
  const m = new Members(part);
  m.is("type", "tool_use", "tool_call", "function_call", "function", "invalid_tool_call");
  m.unwrap("function", "functionCall");
  const input = m.take(["input", "args", "arguments"]);
  const parsed = typeof input === "string" ? parse(input) : undefined;
  const [label, id] = [named(what, m.text("name")), m.text("call_id", "id")];
  return { kind: "call", label, id, value: isObject(parsed) ? parsed : input, ...m.more };
}

function result(m: Members): Block {
  m.is("type", "tool_result", "function_call_output");
  m.unwrap("functionResponse");
  const failed = m.is("is_error", true) || m.left.status === "error";
  const label = named(failed ? "Tool error" : "Tool result", m.text("name"));
  const id = m.text("tool_use_id", "tool_call_id", "call_id", "id");
  let value = m.take(["content", "output", "response"]);
  const parts = asList(value).map((part) => (typeof asObject(part).text === "string" ? block(part) : undefined));
  if (parts.length > 0 && parts.every((part) => part?.kind === "text")) {
    value = parts.map((part) => part?.value).join("\n");
    for (const [i, part] of parts.entries()) m.add(part?.more, `content[${i}]`);
  }
  return { kind: "result", label, id, value, ...m.more };
}

const reasoning = (value: unknown): Block => ({ kind: "reasoning", label: "Reasoning", value });

function block(part: unknown): Block {
  if (!isObject(part)) return { kind: "text", value: part };
  const m = new Members(part);
  const type = asString(part.type);
  if (type === "tool_result" || type === "function_call_output" || isObject(part.functionResponse)) return result(m);
  if (/tool_use$|^(tool|function)_call$/.test(type) || isObject(part.function) || isObject(part.functionCall)) {
    return call(part);
  }
  if (m.is("type", "thinking")) return { ...reasoning(m.take(["thinking"])), ...m.more };
  const text = m.text("text");
  if (text === undefined) return { kind: "other", label: m.text("type") || "Data", value: m.left };
  m.is("type", "text", "input_text", "output_text");
  return { ...(m.is("thought", true) ? reasoning(text) : { kind: "text", value: text }), ...m.more };
}

export function blocks(content: unknown): Block[] {
  if (content === undefined || content === "") return [];
  return (Array.isArray(content) ? content : [content]).map(block);
}

/** Takes the calls that a message lists beside its content, by the list that has them. */
function listedCalls(m: Members): [string, Block[]][] {
  const invalid = m.list("invalid_tool_calls") ?? [];
  const of = (holder: Members) => [
    ...(holder.list("tool_calls") ?? []),
    ...[holder.object("function_call") ?? []].flat(),
  ];
  const [own, chunks] = [of(m), m.list("tool_call_chunks") ?? []];
  // LangChain keeps the provider's own spelling of the calls too.
  const extra = m.object("additional_kwargs");
  const additional = new Members(extra ?? {});
  const original = of(additional);
  if (extra && (original.length === 0 || additional.more.more)) m.add({ additional_kwargs: additional.left }, "kwargs");
  return [
    ["tool_calls", own.map((part) => call(part))],
    ["invalid_tool_calls", invalid.map((part) => call(part, "Invalid tool call"))],
    ["tool_call_chunks", chunks.map((part) => call(part))],
    ["additional_kwargs", original.map((part) => call(part))],
  ];
}

const toolOf = (call: Block) => call.label?.replace(/^[^:]*(: )?/, "");

/** Gives a call what its copy in another list has besides. */
function absorb(first: Block, copy: Block, list: string) {
  const m = new Members(first.more ?? {});
  const known = m.left;
  const news = Object.entries(copy.more ?? {}).filter(([key, value]) => keyOf(value) !== keyOf(known[key]));
  m.add(Object.fromEntries(news), list);
  // A streamed call has no arguments yet in the content.
  if (/^(\{\}|""|)$/.test(keyOf(first.value) ?? "")) first.value = copy.value ?? first.value;
  else if (copy.value !== undefined && keyOf(copy.value) !== keyOf(first.value)) m.add({ [list]: copy.value }, list);
  first.id ||= copy.id;
  if (list === "invalid_tool_calls") first.label = copy.label;
  Object.assign(first, m.more);
}

/** Adds the listed calls to the blocks, except those that are there already. Two calls in one list are two calls. */
function addCalls(found: Block[], lists: [string, Block[]][]) {
  const mark = (call: Block, id = call.id) => keyOf(id ? [toolOf(call), id] : [toolOf(call), "", call.value]);
  for (const [list, calls] of lists.filter(([, calls]) => calls.length > 0)) {
    const earlier = new Map<string, Block>();
    for (const b of found.filter((b) => b.kind === "call")) earlier.set(mark(b), b).set(mark(b, ""), b);
    const absorbed = new Set<Block>();
    for (const copy of calls) {
      const alike = earlier.get(mark(copy, ""));
      const first = earlier.get(mark(copy)) ?? (alike?.id ? undefined : alike);
      if (first && !absorbed.has(first)) absorb(first, copy, list);
      else found.push(copy);
      if (first) absorbed.add(first);
    }
  }
}

/** Takes the wrapping off a message that LangChain serialised, and gives the role that its class names. */
function unwrapped(m: Members): string | undefined {
  const { id, kwargs, data, type } = m.left;
  if (isObject(data) && asObject(data).type === type && m.text("type")) m.unwrap("data");
  if (!isObject(kwargs)) return undefined;
  const name = /^langchain(?:_core)?,(?:schema,)?messages,(\w+?)Message(?:Chunk)?$/.exec(String(asList(id)))?.[1];
  if (name) m.list("id");
  m.is("lc", 1);
  m.is("type", "constructor");
  m.unwrap("kwargs");
  return name?.toLowerCase();
}

export function message(item: unknown, unnamed = "message"): Message {
  if (!isObject(item)) {
    const [role, content, ...more] = asList(item);
    const pair = typeof role === "string" && content !== undefined && more.length === 0;
    return pair ? { role, blocks: blocks(content) } : { role: "user", blocks: blocks(item) };
  }
  // An item of OpenAI's Responses, or a bare part, is one block.
  if (!["role", "content", "parts", "tool_calls", "function_call", "kwargs", "data"].some((key) => key in item)) {
    return { role: asString(item.type) || unnamed, blocks: [block(item)] };
  }
  const m = new Members(item);
  const kind = unwrapped(m);
  m.is("type", "message");
  const role = m.text("role") || kind || m.text("type") || unnamed;
  m.is("type", role);
  if (kind && kind !== role) m.add({ class: kind }, "kwargs");
  if (m.left.tool_call_id) return { role, blocks: [result(m)] };
  const thought = m.text("reasoning_content");
  const found = [...(thought ? [reasoning(thought)] : []), ...blocks(m.take(["content", "parts"]))];
  m.is("content", null);
  const refusal = m.text("refusal");
  if (refusal) found.push({ kind: "text", label: "Refusal", value: refusal });
  addCalls(found, listedCalls(m));
  return { role, blocks: found, ...m.more };
}
