import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { isOutdated, notePrices, repricedEvent } from "../api/prices";
import type { Indexed, Priced } from "../api/types";
import { type Loaded, useLoad } from "../app/hooks";

const firstWait = 1000;
const longestWait = 60_000;

/** Like useLoad, but asks again, ever more rarely, for as long as the index is behind. */
export function useIndexed<T extends Indexed>(load: (signal: AbortSignal) => Promise<T>, keys: unknown[]): Loaded<T> {
  const loaded = useLoad(load, keys);
  const wait = useRef(firstWait);
  useEffect(() => {
    if (!loaded.value?.behind) {
      wait.current = firstWait;
      return;
    }
    const timer = setTimeout(loaded.reload, wait.current);
    wait.current = Math.min(longestWait, 1.5 * wait.current);
    return () => clearTimeout(timer);
  }, [loaded.value]);
  return loaded;
}

const longestPause = 5000;

/**
 * Like useIndexed, for an answer with costs. Once any answer has other prices, this one is
 * withdrawn and asked for again, so that figures of two sets of prices are never shown together.
 */
export function usePriced<T extends Priced>(load: (signal: AbortSignal) => Promise<T>, keys: unknown[]): Loaded<T> {
  const loaded = useIndexed(async (signal) => {
    const answer = await load(signal);
    if (!signal.aborted) notePrices(answer);
    return answer;
  }, keys);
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
