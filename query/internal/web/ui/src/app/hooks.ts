import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { mayPass } from "../api/client";
import { isReturning } from "./memory";

export interface Loaded<T> {
  /** The last value loaded. It stays while the next one loads, so it may be that of other keys. */
  value?: T;
  /** The value, if it is that of the present keys. Only this may stand under a filter. */
  current?: T;
  error?: Error;
  loading: boolean;
  reload: () => void;
}

/**
 * Runs load whenever a key changes, abandoning the run before. A reload or another version asks the
 * same question again: the answer stays current meanwhile, and beside an error that may pass.
 * After such an error, it runs again when the network comes back.
 */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, keys: unknown[], version?: unknown): Loaded<T> {
  const [attempt, setAttempt] = useState(0);
  const question = useMemo(Symbol, keys);
  const request = useMemo(Symbol, [question, version, attempt]);
  const [last, setLast] = useState<{ question?: symbol; request?: symbol; value?: T; error?: Error }>({});
  useEffect(() => {
    const run = new AbortController();
    const fail = (error: Error) =>
      setLast((before) => {
        const value = before.question === question && mayPass(error) ? before.value : undefined;
        return { question, request, value, error };
      });
    load(run.signal).then(
      (value) => run.signal.aborted || setLast({ question, request, value }),
      (error) => run.signal.aborted || fail(error),
    );
    return () => run.abort();
  }, [request]);
  const loading = last.request !== request;
  const current = last.question === question ? last.value : undefined;
  const error = loading && current === undefined ? undefined : last.error;
  const reload = () => setAttempt((n) => n + 1);
  useLayoutEffect(() => {
    if (!error || loading || !mayPass(error)) return;
    addEventListener("online", reload);
    return () => removeEventListener("online", reload);
  }, [error, loading]);
  return { value: last.value, current, error, loading, reload };
}

/** Acts on a bare key, unless the reader is typing. */
export function useShortcut(key: string, act: () => void) {
  const latest = useRef(act);
  latest.current = act;
  useEffect(() => {
    const listener = (event: KeyboardEvent) => {
      if (event.key !== key || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.target instanceof Element && event.target.matches("input:not([type=checkbox]), select, textarea"))
        return;
      event.preventDefault();
      latest.current();
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, [key]);
}

/** Handles the keys that move among the links of a list that is one stop for Tab. */
export function moveByArrow(back: string, forward: string) {
  return (event: KeyboardEvent & { currentTarget: HTMLElement }) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const links = [...event.currentTarget.querySelectorAll<HTMLElement>("a[href]")];
    const from = links.indexOf(event.target as HTMLElement);
    const to = { [forward]: from + 1, [back]: from - 1, Home: 0, End: links.length - 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    links[to]?.focus();
  };
}

/** A ref for a page of answers. Another question starts at its top, and takes the focus if that was lost. */
export function useFreshStart(question: string) {
  const ref = useRef<HTMLElement>(null);
  const shown = useRef(question);
  useLayoutEffect(() => {
    if (shown.current !== question && !isReturning()) {
      ref.current?.scrollTo(0, 0);
      if (document.activeElement === document.body) ref.current?.focus();
    }
    shown.current = question;
  }, [question]);
  return ref;
}

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title.slice(0, 120)} · Parley`;
  }, [title]);
}
