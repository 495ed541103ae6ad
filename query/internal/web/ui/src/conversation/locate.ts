import { hasStatus } from "../api/client";
import type { Found, Source } from "../api/source";
import type { Tree } from "../api/tree";
import type { Ref, ViewNode } from "../api/types";
import { integer, type Route } from "../app/route";

/** Where a URL points within a conversation. */
export type Place =
  | { kind: "tree"; tree: Tree; selected?: Found; trail: ViewNode[]; prompt?: string }
  | { kind: "record"; ref: Ref; session?: string; talk?: string }
  | { kind: "changes" }
  | { kind: "cost" }
  | { kind: "empty" };

export async function locate(source: Source, route: Route, signal: AbortSignal): Promise<Place> {
  const [seq, row, at] = [integer(route.seq), integer(route.row), integer(route.at)];
  if (route.view === "unexplained") return { kind: "changes" };
  if (route.view === "cost" && !route.talk) return { kind: "cost" };
  if (seq !== undefined && row !== undefined) {
    // Steps stand only on records of the document's own session.
    const { session } = route;
    if (session && !source.outline.sessions.includes(session)) return { kind: "record", ref: { seq, row }, session };
    const stepless = source.outline.workspace_changes.some(({ ref }) => ref.seq === seq && ref.row === row);
    if (stepless && route.file) return { kind: "changes" };
    return atRecord(source, { seq, row }, route.view === "record", signal);
  }
  if (route.step) return within(source, route.talk, await source.find(route.step, signal), signal);
  const timed = at === undefined ? undefined : await source.stepFrom(at, signal).catch(unlessMissing);
  if (timed) return select(timed);
  const id = route.talk ?? (source.outline.talks[0] ?? source.outline.loose[0])?.id;
  if (id === undefined) return { kind: "empty" };
  return { kind: "tree", tree: (await source.find(id, signal, integer(route.offset))).tree, trail: [] };
}

function unlessMissing(error: unknown): undefined {
  if (!hasStatus(error, 404)) throw error;
}

function select(found: Found, prompt?: string): Place {
  return { kind: "tree", tree: found.tree, selected: found, trail: [found.node], prompt };
}

/** The tab of a call's prompt that shows a record, if that is one of its bodies. */
const roleOf = ({ seq, row }: Ref, call: ViewNode) =>
  call.provider_bodies?.find(({ ref }) => ref.seq === seq && ref.row === row)?.role;

async function atRecord(source: Source, ref: Ref, bare: boolean, signal: AbortSignal): Promise<Place> {
  const found = bare ? undefined : await source.standingOn(ref, signal).catch(unlessMissing);
  // A subagent's instruction opens its talk, and is no step of it.
  if (found?.tree.steps.includes(found.node)) return select(found, roleOf(ref, found.node));
  if (found) return { kind: "record", ref, talk: found.tree.root.id };
  return { kind: "record", ref };
}

/** Shows a subagent's step inside the talk that led to it, if the link names that talk. */
async function within(source: Source, talk: string | undefined, selected: Found, signal: AbortSignal): Promise<Place> {
  const trail = [selected.node];
  let { tree } = selected;
  while (talk !== undefined && tree.root.id !== talk) {
    const origins = source.stream(tree.root.stream)?.opened_by ?? [];
    const origin = origins.find((o) => o.talk === talk) ?? origins[0];
    if (!origin || trail.some((step) => step.id === origin.step)) return select(selected);
    const starter = await source.find(origin.step, signal);
    trail.push(starter.node);
    tree = starter.tree;
  }
  return { kind: "tree", tree, selected, trail };
}
