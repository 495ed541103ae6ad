// Where a talk's time went, worked out from the times of its records.
import { isCall, isTool, type Tree } from "../api/tree";
import type { ViewNode } from "../api/types";

/** In order of precedence: a moment spent on several counts for the first. */
export const activities = ["model", "tool", "subagent"] as const;
export type Activity = (typeof activities)[number];

export interface Span {
  step: ViewNode;
  activity: Activity;
  from: number;
  to: number;
}

/**
 * A tool runs from its call to its result, and a subagent until its own talk
 * ends. No record marks the start of a model call, so it is taken to run from
 * whatever last happened before its first fragment, to its last fragment.
 */
export function spansOf(tree: Tree, subagentEnd: (step: ViewNode) => number): Span[] {
  const spans: Span[] = [];
  let latest = 0;
  const steps = new Set(tree.steps);
  for (const step of [...tree.nodes.values()].filter((node) => node.at)) {
    if (!steps.has(step)) {
      // A run stands on what began it, such as a subagent's instruction, which is no step.
      // A later part of a talk repeats the run that an earlier part began.
      const repeated = tree.page.offset > 0 && !latest;
      if (!repeated && step.at < (step.children?.[0]?.at ?? 0)) latest = Math.max(latest, step.at);
      continue;
    }
    let end = step.at;
    if (isCall(step)) {
      const to = (step.children ?? []).reduce((last, child) => Math.max(last, child.at), step.at);
      spans.push({ step, activity: "model", from: Math.min(latest || step.at, step.at), to });
    } else if (isTool(step)) {
      end += Math.max(0, tree.duration(step) ?? 0);
      const activity = step.kind === "tool" ? "tool" : "subagent";
      spans.push({ step, activity, from: step.at, to: Math.max(end, subagentEnd(step)) });
    }
    // A history change has the time of the call that it precedes.
    if (step.kind !== "history.change") latest = Math.max(latest, end);
  }
  return spans;
}

/** The time that at least one of the spans covers. */
function covered(spans: Span[]): number {
  let total = 0;
  let reached = Number.NEGATIVE_INFINITY;
  for (const { from, to } of spans.toSorted((a, b) => a.from - b.from)) {
    total += Math.max(0, to - Math.max(from, reached));
    reached = Math.max(reached, to);
  }
  return total;
}

/** Splits a length of time among the activities and waiting. The shares add up to it. */
export function shares(spans: Span[], length: number): [Activity | "waiting", number][] {
  const upTo = (rank: number) => covered(spans.filter((span) => activities.indexOf(span.activity) <= rank));
  return [
    ...activities.map((activity, rank): [Activity, number] => [activity, upTo(rank) - upTo(rank - 1)]),
    ["waiting", length - covered(spans)],
  ];
}

/** The times that label an axis: its start, middle and end, less those that would read the same. */
export function ticks(from: number, length: number): number[] {
  const second = (at: number) => Math.floor(at / 1000);
  const [middle, to] = [from + length / 2, from + length];
  if (second(from) === second(to)) return [from];
  return second(middle) === second(from) || second(middle) === second(to) ? [from, to] : [from, middle, to];
}
