import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

export interface Loaded<T> {
  /** The last value loaded. It stays while the next one loads. */
  value?: T;
  error?: Error;
  loading: boolean;
  reload: () => void;
}

/** Runs load whenever a key changes, abandoning the run before. */
export function useLoad<T>(load: (signal: AbortSignal) => Promise<T>, keys: unknown[]): Loaded<T> {
  const [attempt, setAttempt] = useState(0);
  const [state, setState] = useState<Omit<Loaded<T>, "reload">>({ loading: true });
  useEffect(() => {
    const run = new AbortController();
    setState((before) => ({ value: before.value, loading: true }));
    load(run.signal).then(
      (value) => run.signal.aborted || setState({ value, loading: false }),
      (error) => run.signal.aborted || setState({ error, loading: false }),
    );
    return () => run.abort();
  }, [...keys, attempt]);
  return { ...state, reload: () => setAttempt((n) => n + 1) };
}

/** Acts on a bare key, unless the reader is typing. */
export function useShortcut(key: string, act: () => void) {
  const latest = useRef(act);
  latest.current = act;
  useEffect(() => {
    const listener = (event: KeyboardEvent) => {
      if (event.key !== key || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.target instanceof Element && event.target.matches("input, select, textarea")) return;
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

/**
 * Properties for a scrolling pane. Whenever its content is replaced, it goes to the top or, if
 * Back led here, to where the reader left it. A browser does that only for the window.
 */
export function useScrollMemory(content: unknown) {
  const ref = useRef<HTMLElement>(null);
  useLayoutEffect(() => ref.current?.scrollTo(0, history.state?.scroll ?? 0), [content]);
  return { ref, onClick: () => history.replaceState({ scroll: ref.current?.scrollTop }, "") };
}

export function useTitle(title: string) {
  useEffect(() => {
    document.title = `${title.slice(0, 120)} · Parley`;
  }, [title]);
}
