// Reads a step's whole content from its record, choosing parts as the view does.
import type { Dropped, Ref, ViewNode } from "../api/types";
import { asList, asObject, asString, type JSONObject, parse } from "../text/json";

export const partsOf = (record: JSONObject) => asList(record.parts).map(asObject);

export const partValue = (part: JSONObject): unknown => asString(part.text) || part.data;

export interface Whole {
  value: unknown;
  /** What else the record holds for this step, of which the view says nothing: images, and parts that were cut. */
  others: JSONObject[];
  /** What the sender left out of a result's record. The view has that of the step's own. */
  dropped?: Dropped[];
}

/** The parts that go with one: those after it, up to the next result. */
function following(parts: JSONObject[], own: JSONObject): JSONObject[] {
  const after = parts.slice(parts.indexOf(own) + 1);
  const end = after.findIndex((part) => part.k === "result");
  return end < 0 ? after : after.slice(0, end);
}

const joined = (parts: JSONObject[]) => parts.flatMap((part) => asString(part.text) || []).join("\n");

/** A record's texts or, if it has none, the prompt of a command that was queued. */
function readableText(parts: JSONObject[]): string {
  const text = joined(parts.filter((part) => part.k === "text")).trim();
  if (text) return text;
  const candidates = parts.flatMap((part) => [part.data, parse(asString(part.text))]).map(asObject);
  const queued = candidates.filter(({ type }) => type === "queued_command");
  return queued.map(({ prompt }) => joined(asList(prompt).map(asObject)).trim()).find(Boolean) ?? "";
}

export function wholeText(record: JSONObject, ref: Ref): Whole {
  const parts = partsOf(record);
  const own = parts[ref.block ?? -1] ?? (parts.length === 1 ? parts[0] : undefined);
  if (!own) {
    const rest = parts.flatMap((part) => (part.k === "media" ? [] : (partValue(part) ?? [])));
    return { value: readableText(parts) || (rest.length > 0 ? rest : undefined), others: parts };
  }
  // A call shows its arguments, whatever was said beside it.
  if (own.k === "call") return { value: partValue(own), others: [] };
  const value = asString(own.text) || (own.data === undefined ? undefined : readableText(parts) || own.data);
  const isOther = (part: JSONObject) => part.k === "media" && (part !== own || value !== own.data);
  return { value, others: parts.filter(isOther) };
}

/** The kinds of step that show a whole record's texts or its reasoning. */
const showing = new Map([
  ["text", ["message.assistant", "agent.output"]],
  ["reasoning", ["thinking"]],
]);

/** The words and reasoning in a call's record that none of the steps shows. */
export function saidBeside(record: JSONObject, { seq, row }: Ref, steps: ViewNode[]): JSONObject[] {
  const standing = steps.filter(({ ref }) => ref?.seq === seq && ref.row === row);
  return partsOf(record).filter((part, block) => {
    const kinds = showing.get(asString(part.k));
    const shows = ({ kind, ref }: ViewNode) => kinds?.includes(kind) && (ref?.block ?? block) === block;
    return kinds && asString(part.text).trim() && !standing.some(shows);
  });
}

/** Undefined if the record has no result for the step. */
export function wholeResult(record: JSONObject, ref: Ref): Whole | undefined {
  const parts = partsOf(record);
  const own = parts[ref.block ?? -1] ?? parts.find((part) => part.k === "result");
  if (!own) return undefined;
  const dropped = asList(record.dropped)
    .map(asObject)
    .map(({ what, bytes, why }) => ({ what: asString(what), bytes: Number(bytes) || 0, why: asString(why) }));
  const others = following(parts, own);
  return { value: partValue(own), others: own.text ? [{ data: own.data }, ...others] : others, dropped };
}
