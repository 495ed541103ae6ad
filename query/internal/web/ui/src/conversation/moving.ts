// Moving from talk to talk: which one is next, and where the focus goes.
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Source } from "../api/source";
import type { ViewNode } from "../api/types";
import { useShortcut } from "../app/hooks";
import { isReturning } from "../app/memory";
import { currentRoute, navigate, type Params, type Route } from "../app/route";
import { scopeOf } from "../cost/scope";
import { locate } from "./locate";
import { useReading } from "./reading";

type Wanted = (talk: ViewNode) => boolean;

/** The open tab of a talk, as parameters that open it in another. */
export function tabOf(route: Route): Params {
  const { view, talk } = route;
  if (view === "cost" && talk) return { view, ...scopeOf(route) };
  return view === "timeline" || view === "changes" ? { view } : {};
}

/** The nearest wanted talk after or before a tree, which need not be wanted itself. */
export async function neighbour(source: Source, id: string | undefined, way: 1 | -1, wanted: Wanted) {
  const { talks: first, loose } = source.outline;
  const among = (talks: ViewNode[]) => {
    const index = talks.findIndex((talk) => talk.id === id);
    // Steps outside any talk have their place by time.
    const at = loose.find((root) => root.id === id)?.at ?? 0;
    const side = (talk: ViewNode, i: number) => (index >= 0 ? Math.sign(i - index) : (talk.from ?? 0) < at ? -1 : 1);
    return talks.filter((talk, i) => side(talk, i) === way && wanted(talk)).at(way > 0 ? 0 : -1);
  };
  return (first.some((talk) => talk.id === id) && among(first)) || among(await source.talks());
}

/** The tree that a link opens, though it may not have loaded yet. */
async function treeOf(source: Source, route: Route): Promise<string | undefined> {
  if (route.talk && !route.step) return route.talk;
  const place = await locate(source, route, new AbortController().signal).catch(() => undefined);
  if (place?.kind === "record") return place.talk;
  return place?.kind === "tree" ? place.tree.root.id : undefined;
}

/** Handles the keys that move among the talks. It returns the properties of their list. */
export function useTalkKeys(wanted: Wanted, wantAll: () => void) {
  const { source, talks, route, link } = useReading();
  const ref = useRef<HTMLDivElement>(null);
  // Selects the entry that the focus is on its way to, which may not be drawn yet.
  const aim = useRef("");
  useLayoutEffect(() => {
    if (!ref.current?.contains(document.activeElement)) aim.current = "";
    if (aim.current) ref.current?.querySelector<HTMLElement>(aim.current)?.focus();
  }, [talks, route]);

  const move = async (way: 1 | -1) => {
    const [{ href }, asked] = [location, currentRoute()];
    const next = await neighbour(source, await treeOf(source, asked), way, wanted);
    // The reader may have gone elsewhere meanwhile.
    if (!next || location.href !== href) return;
    aim.current = `[data-talk="${CSS.escape(next.id)}"]`;
    navigate(link({ talk: next.id, ...tabOf(asked) }));
  };
  // Each press starts where the one before it ended. If the talks cannot be read, the list says why.
  const moves = useRef(Promise.resolve());
  const press = (way: 1 | -1) => {
    moves.current = moves.current.then(() => move(way)).catch(wantAll);
  };
  useShortcut("j", () => press(1));
  useShortcut("k", () => press(-1));

  const onKeyDown = ({ key }: KeyboardEvent) => {
    aim.current = key === "End" ? ".entry:last-child" : "";
    if (aim.current) wantAll();
  };
  const onPointerDown = () => {
    aim.current = "";
  };
  return { ref, onKeyDown, onPointerDown };
}

/** Properties for a talk's heading. It takes the focus when a move removed or hid what had it. */
export function useLostFocus<T extends HTMLElement>() {
  const { route, step } = useReading();
  const ref = useRef<T>(null);
  useLayoutEffect(() => {
    const { activeElement: focused, body } = document;
    const lost = focused === body || !focused?.checkVisibility();
    // A selected step takes it itself, and a page that has only just opened has lost nothing.
    if (!lost || step || isReturning() || !navigator.userActivation.hasBeenActive) return;
    ref.current?.focus({ preventScroll: true });
  }, [route]);
  return { ref, tabIndex: -1 };
}
