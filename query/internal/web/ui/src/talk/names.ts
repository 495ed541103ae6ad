// What the page calls things.
import type { Source } from "../api/source";
import { isTool } from "../api/tree";
import type { Outline, ViewNode } from "../api/types";
import type { IconName } from "../parts/Icon";
import { oneLine, size } from "../text/format";
import { asObject, asString, parse } from "../text/json";
import { withoutCodes } from "../text/terminal";
import { lossOf } from "./absence";

const kinds = new Map<string, [name: string, icon: IconName]>([
  ["agent.call", ["Subagent", "agent"]],
  ["agent.launch_ack", ["Subagent launched", "note"]],
  ["agent.output", ["Output", "message"]],
  ["context.injection", ["Context", "file"]],
  ["control.command", ["Command", "tool"]],
  ["control.notice", ["Notice", "note"]],
  ["epoch.boundary", ["Context reset", "note"]],
  ["epoch.summary", ["Summary after reset", "file"]],
  ["error.api", ["API error", "alert"]],
  ["history.change", ["History changed", "alert"]],
  ["llm.call", ["Model call", "model"]],
  ["message.assistant", ["Agent", "message"]],
  ["message.external", ["Input", "message"]],
  ["message.synthetic", ["Runtime message", "note"]],
  ["run", ["Run", "list"]],
  ["runtime.notification", ["Notification", "note"]],
  ["thinking", ["Reasoning", "thought"]],
  ["tool", ["Tool", "tool"]],
  ["turn.duration", ["Turn ended", "clock"]],
]);

function instructionsIn({ flags = [] }: ViewNode): string {
  if (flags.includes("system_prompt")) return "System prompt";
  return flags.includes("tool_schemas") ? "Tool definitions" : "";
}

export function stepName(step: ViewNode): string {
  const instructions = step.kind === "context.injection" && instructionsIn(step);
  return instructions || (isTool(step) && step.name) || kinds.get(step.kind)?.[0] || step.kind || "Step";
}

export const stepIcon = (step: ViewNode): IconName => kinds.get(step.kind)?.[1] ?? "note";

// A pattern, because clipped arguments are no longer JSON.
const telling = ["command", "pattern", "file_path", "path", "url", "query", "description", "prompt"].map(
  (key) => new RegExp(`"${key}"\\s*:\\s*"((?:[^"\\\\]|\\\\[^u]|\\\\u[0-9a-fA-F]{4})+)`),
);

/** One line that tells a step from its neighbours: for a tool, its main argument. */
export function gist(step: ViewNode): string {
  const text = step.text ?? "";
  if (step.kind === "history.change") {
    const attrs = asObject(step.attrs);
    const counted = ["kept", "added", "changed", "dropped"].filter((key) => typeof attrs[key] === "number");
    return counted.map((key) => `${attrs[key]} ${key}`).join(", ");
  }
  if (step.state === "omitted") return "omitted";
  if (instructionsIn(step)) return step.bytes ? size(step.bytes) : "";
  if (!isTool(step)) return oneLine(withoutCodes(text));
  const argument = telling.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
  return oneLine((argument && asString(parse(`"${argument}"`))) || text);
}

/** The step outside any talk that a talk begins at, if a context reset began it. */
export function resetOf({ ref }: ViewNode, { loose }: Outline): ViewNode | undefined {
  return loose.find(
    (step) => ref && step.kind.startsWith("epoch.") && step.ref?.seq === ref.seq && step.ref.row === ref.row,
  );
}

export function talkName(root: ViewNode, source: Source): string {
  if (root.kind !== "talk")
    return [stepName(root), root.kind !== "epoch.boundary" && gist(root)].filter(Boolean).join(": ");
  const line = (text = "") => oneLine(withoutCodes(text));
  const name = line((root.child && source.stream(root.stream)?.label) || root.label);
  if (name) return name;
  const reply = line(root.reply);
  if (resetOf(root, source.outline)) return reply ? `Context reset: ${reply}` : "Context reset";
  const loss = lossOf(root.ref, source.outline);
  // An input may be there and give no name: an image, or words that are withheld.
  return reply || (root.child ? "Subagent" : loss ? `Talk whose start is ${loss}` : "Untitled talk");
}
