import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { isOutdated, notePrices, repricedEvent } from "../api/prices";
import type { Indexed, Priced } from "../api/types";
import { type Loaded, useLoad } from "../app/hooks";
import { usePolling } from "../app/polling";

type Load<T> = (signal: AbortSignal) => Promise<T>;

/** Like useLoad, but asks again, ever more rarely, for as long as the index is behind. */
export function useIndexed<T extends Indexed>(load: Load<T>, keys: unknown[], version?: unknown): Loaded<T> {
  const loaded = useLoad(load, keys, version);
  const behind = !!loaded.current?.behind;
  usePolling(behind && !loaded.loading ? loaded.reload : undefined, behind, 1000);
  return loaded;
}

const longestPause = 5000;

/**
 * Like useIndexed, for an answer with costs. Once any answer has other prices, this one is
 * withdrawn and asked for again, so that figures of two sets of prices are never shown together.
 */
export function usePriced<T extends Priced>(load: Load<T>, keys: unknown[], version?: unknown): Loaded<T> {
  const loaded = useIndexed(
    async (signal) => {
      const answer = await load(signal);
      if (!signal.aborted) notePrices(answer);
      return answer;
    },
    keys,
    version,
  );
  const [, setChanges] = useState(0);
  useLayoutEffect(() => {
    const redraw = () => setChanges((n) => n + 1);
    addEventListener(repricedEvent, redraw);
    return () => removeEventListener(repricedEvent, redraw);
  }, []);
  const outdated = loaded.value && isOutdated(loaded.value);
  // Replicas that disagree would otherwise be asked without pause.
  const pause = useRef(0);
  useEffect(() => {
    if (!outdated) return;
    const timer = setTimeout(loaded.reload, pause.current);
    pause.current = Math.min(longestPause, 2 * pause.current + 100);
    return () => clearTimeout(timer);
  }, [outdated, loaded.value]);
  return outdated ? { loading: true, reload: loaded.reload } : loaded;
}
