import { diffArrays, structuredPatch } from "diff";
import type { Hunk } from "../api/types";
import { pretty } from "../text/json";
import { withoutSpace } from "../text/spaces";
import { comparable, keyOf } from "./members";
import type { Block, Message } from "./message";
import type { Tool } from "./shape";
import { continues, type Seen, withoutLink } from "./thread";

/** How long a comparison may take before all is reported as replaced. */
const timeout = 1000;

export function lineDiff(before: string, after: string): Hunk[] {
  if (before === after) return [];
  const patch = structuredPatch("", "", `${before}\n`, `${after}\n`, "", "", { context: 2, timeout });
  if (patch)
    return patch.hunks.map((hunk) => ({ old_start: hunk.oldStart, new_start: hunk.newStart, lines: hunk.lines }));
  const marked = (mark: string, text: string) => text.split("\n").map((line) => mark + line);
  return [{ old_start: 1, new_start: 1, lines: [...marked("-", before), ...marked("+", after)] }];
}

/** Neighbouring messages that met one fate. */
export interface MessageRun {
  /** A message is not compared if what it should be compared with cannot be read. */
  fate: "kept" | "added" | "removed" | "not compared";
  /** The place of the first, in the request that has it. */
  start: number;
  messages: Message[];
}

function keyed(message: Message, place: number) {
  const { role, blocks, more = {}, from, missing } = message;
  const said = keyOf([role, missing, blocks.map(({ more: _, ...block }) => block)]);
  const besides = keyOf([more, blocks.map((block) => block.more ?? {})]);
  return { message, place, said, besides, isReply: from?.role === "response" };
}
type Keyed = ReturnType<typeof keyed>;

function alike(old: Keyed, now: Keyed): boolean {
  // A reply that is sent again lacks what only a response has, such as its usage.
  if (old.isReply && !now.isReply)
    return old.message.missing ? now.message.role === "assistant" : old.said === now.said;
  return old.said === now.said && old.besides === now.besides;
}

function messageRuns(before: Seen, after: Seen): MessageRun[] {
  const [old, now] = [before.messages.map(keyed), after.messages.map(keyed)];
  const edits = diffArrays(old, now, { comparator: alike, timeout }) ?? [
    { removed: true, added: false, count: old.length },
    { removed: false, added: true, count: now.length },
  ];
  const runs: MessageRun[] = [];
  const note = (fate: MessageRun["fate"], { message, place }: Keyed) => {
    const last = runs.at(-1);
    if (last?.fate === fate && last.start + last.messages.length === place) last.messages.push(message);
    else runs.push({ fate, start: place, messages: [message] });
  };
  // What comes before the first message in common may have been in the part that cannot be read.
  let unsure = !!before.lacks && !after.lacks;
  let [i, j] = [0, 0];
  for (const { added, removed, count } of edits) {
    for (let n = 0; n < count; n++) {
      const [was, is] = [added ? undefined : old[i++], removed ? undefined : now[j++]];
      if (was && is) {
        note(was.message.missing ? "not compared" : "kept", is);
        unsure &&= !!was.message.missing;
      } else if (was) note(was.message.missing ? "not compared" : "removed", was);
      else if (is) note(unsure ? "not compared" : "added", is);
    }
  }
  return runs;
}

export interface ToolChange {
  name: string;
  fate: "added" | "removed" | "changed";
  hunks: Hunk[];
}

function byName(tools: Tool[]): Map<string, string> {
  const texts = new Map<string, string>();
  for (const { name, definition } of tools) {
    const text = pretty(comparable(definition));
    texts.set(name, texts.has(name) ? `${texts.get(name)}\n${text}` : text);
  }
  return texts;
}

function toolChanges(before: Tool[], after: Tool[]): ToolChange[] {
  const [olds, nows] = [byName(before), byName(after)];
  return [...new Set([...nows.keys(), ...olds.keys()])].flatMap((name): ToolChange[] => {
    const [old = "", now = ""] = [olds.get(name), nows.get(name)];
    return old === now
      ? []
      : [{ name, fate: !old ? "added" : !now ? "removed" : "changed", hunks: lineDiff(old, now) }];
  });
}

function blockText({ label, id, value, more = {} }: Block): string {
  const others = keyOf(more);
  return [label, id, pretty(comparable(value)), others !== "{}" && others].filter(Boolean).join("\n");
}

export const messageText = ({ blocks }: Message) => blocks.map(blockText).join("\n");

/** For each added message that differs from a removed one only in white space, that one and its place. */
export function lookalikes(runs: MessageRun[]): Map<Message, { old: Message; place: number }> {
  // Within JSON, white space is escaped.
  const look = (message: Message) => `${message.role} ${withoutSpace(messageText(message).replace(/\\[nrt]/g, ""))}`;
  const of = (fate: MessageRun["fate"]) => runs.filter((run) => run.fate === fate);
  const removed = new Map(
    of("removed").flatMap(({ start, messages }) => messages.map((old, i) => [look(old), { old, place: start + i }])),
  );
  return new Map(
    (removed.size > 0 ? of("added") : [])
      .flatMap((run) => run.messages)
      .flatMap((message) => {
        const twin = removed.get(look(message));
        return twin && messageText(twin.old) !== messageText(message) ? [[message, twin] as const] : [];
      }),
  );
}

/**
 * What differs between two prompts. Moving a cache marker is no difference, nor is the link to a
 * thread. A part is undefined if the earlier prompt's cannot be read.
 */
export function compare(before: Seen, after: Seen) {
  const lines = (text: (seen: Seen) => string) => lineDiff(text(before), text(after));
  const linked = continues(before.rest) || continues(after.rest);
  const unread = before.lacks === "request";
  // Two prompts of one thread lack the same start.
  const blind = unread || before.lacks !== after.lacks;
  return {
    system: blind ? undefined : lines(({ system }) => system.map(blockText).join("\n")),
    tools: blind ? undefined : toolChanges(before.tools, after.tools),
    toolsMoved: before.tools.some((tool, i) => tool.name !== after.tools[i]?.name),
    messages: messageRuns(before, after),
    settings: unread ? undefined : lines(({ rest }) => pretty(linked ? withoutLink(rest) : rest)),
  };
}
