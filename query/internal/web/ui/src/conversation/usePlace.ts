import { useRef } from "preact/hooks";
import { hasStatus, mayPass } from "../api/client";
import type { Source } from "../api/source";
import { type Loaded, useLoad } from "../app/hooks";
import { holdPlace } from "../app/memory";
import type { Route } from "../app/route";
import { locate, type Place } from "./locate";

/** The route is kept with its place, so that the two change together. */
interface Located {
  place: Place;
  route: Route;
}

/** Locates a route in a later source. "The first talk" and "the step at a time" keep meaning what is on screen. */
async function relocate(source: Source, { place, route }: Located, signal: AbortSignal): Promise<Place> {
  if (place.kind === "tree" && !route.step && !route.seq) {
    const { root, page } = place.tree;
    const shown = { talk: root.id, offset: String(page.offset), step: place.selected?.node.id };
    try {
      return await locate(source, { ...route, at: undefined, ...shown }, signal);
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
    }
  }
  return locate(source, route, signal);
}

/** Where a route points. A refreshed source leaves the reader at the same words, and so does a failure that may pass. */
export function usePlace(source: Source, asked: Route): Loaded<Located> {
  const located: Loaded<Located> = useLoad(
    async (signal) => {
      const before = located.current;
      const place = await (before ? relocate(source, before, signal) : locate(source, asked, signal));
      if (before && !signal.aborted) holdPlace();
      return { place, route: place.kind === "tree" && place.prompt ? { prompt: place.prompt, ...asked } : asked };
    },
    [asked],
    source,
  );
  const shown = useRef<Located>(undefined);
  if (located.value || (located.error && !mayPass(located.error))) shown.current = located.value;
  return { ...located, value: shown.current };
}
