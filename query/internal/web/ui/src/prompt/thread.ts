// A provider may keep a thread's history itself. A request then holds only what is new, and
// names the call whose prompt and reply come before that.
import type { EarlierCall } from "../api/types";
import { asObject, asString, type JSONObject, parse, without } from "../text/json";
import type { Block, Message } from "./message";
import { readResponse, readSent, type Shape, withPreamble } from "./shape";

/** What a model saw in one call. */
export interface Seen extends Shape {
  /** What a continuing request has as `system`, though the thread's system prompt stands. */
  aside?: Block[];
  /** What could not be read: the thread's start, or even this call's own request. */
  lacks?: "start" | "request";
}

/** Anthropic's thread keeps its system prompt and tools. OpenAI's keeps only the messages. */
const keepsSetup = (request: JSONObject) => !!asString(asObject(request.thread).previous_message_id);

export const continues = (request: JSONObject) => keepsSetup(request) || !!asString(request.previous_response_id);

/** A request's settings, but for those that only tie it to its thread. */
export function withoutLink(rest: JSONObject): JSONObject {
  const others = without(rest, ["previous_response_id"]);
  const thread = asObject(rest.thread);
  if (thread.type !== "create" && thread.type !== "continue") return others;
  const left = without(thread, ["type", "previous_message_id"]);
  return Object.keys(left).length > 0 ? { ...others, thread: left } : without(others, ["thread"]);
}

/** The billing line, or the marker that a server which hides system prompts puts in its place. */
const isBilling = ({ value }: Block) => /^(x-anthropic-billing-header:.*|\[withheld: \w+\])\s*$/.test(asString(value));

/** Reads one body of an earlier call. If it cannot be read, its one message says why. */
function readEarlier(call: EarlierCall, role: "request" | "response"): { shape?: Shape; messages: Message[] } {
  const { text = "", missing = `its ${role} is in no shape that the page knows` } = call[role];
  const shape = (role === "request" ? readSent : readResponse)(parse(text));
  const messages = shape?.messages ?? [{ role: role === "request" ? "" : "assistant", blocks: [], missing }];
  return { shape, messages: messages.map((message) => ({ ...message, from: { call, role } })) };
}

/** What the model saw, given a request and the calls that it continues, the latest first. */
export function assemble(own: Shape, earlier: EarlierCall[]): Seen {
  const [requests, messages] = [[own], [own.messages]];
  let lacks: Seen["lacks"];
  for (const call of earlier) {
    const request = readEarlier(call, "request");
    messages.push(readEarlier(call, "response").messages, request.messages);
    if (!request.shape) {
      lacks = "start";
      break;
    }
    requests.push(request.shape);
  }
  const seen: Seen = { ...own, system: [], tools: [], messages: messages.reverse().flat(), ...(lacks && { lacks }) };
  for (const { system, tools, rest } of requests.reverse()) {
    if (keepsSetup(rest)) {
      for (const block of system)
        if (!isBilling(block)) seen.system.push({ label: "Added later in the thread", ...block });
      if (tools.length > 0) seen.tools = tools;
    } else {
      Object.assign(seen, { system: [...system], tools });
    }
  }
  if (keepsSetup(own.rest)) seen.aside = own.system.filter(isBilling);
  return withPreamble(seen);
}

/** What the model saw in the first of these calls, which continues the others. */
export function assembleEarlier(call: EarlierCall, earlier: EarlierCall[]): Seen {
  const { shape, messages } = readEarlier(call, "request");
  return shape ? assemble(shape, earlier) : { system: [], tools: [], messages, rest: {}, lacks: "request" };
}
