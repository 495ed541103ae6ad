import { useEffect, useRef } from "preact/hooks";
import type { Loaded } from "./hooks";

const second = 1000;

/**
 * How long to wait between two questions, each of which is a line of the audit log. It grows with
 * the time since the answer last changed, and further with the time since the reader last stirred.
 */
export function pause(shortest: number, unchanged: number, idle: number): number {
  return Math.max(shortest, Math.min(unchanged / 4, 30 * second), Math.min(idle / 4, 300 * second));
}

/**
 * Calls ask, if there is one, from time to time, and at once when the tab or the network comes back.
 * A hidden tab asks nothing. The answer is whatever tells that asking has brought news.
 */
export function usePolling(ask: (() => void) | undefined, answer: unknown, shortest = 5 * second) {
  const latest = useRef(ask);
  latest.current = ask;
  const stirred = useRef(Date.now());
  useEffect(() => {
    const changed = Date.now();
    let [asked, pointed] = [changed, 0];
    const poll = () => {
      if (document.hidden) return;
      asked = Date.now();
      latest.current?.();
    };
    const timer = setInterval(() => {
      const now = Date.now();
      // Nothing should move under a pointer that is about to click.
      if (now - pointed > second && now - asked >= pause(shortest, now - changed, now - stirred.current)) poll();
    }, second / 2);
    const listening = new AbortController();
    const options = { capture: true, passive: true, signal: listening.signal };
    const stir = ({ type }: Event) => {
      stirred.current = Date.now();
      if (type === "pointermove") pointed = stirred.current;
    };
    for (const act of ["pointermove", "pointerdown", "wheel", "keydown"]) addEventListener(act, stir, options);
    for (const comeback of ["visibilitychange", "online"]) addEventListener(comeback, poll, options);
    return () => {
      clearInterval(timer);
      listening.abort();
    };
  }, [answer]);
}

/**
 * For an answer that is too dear to poll. It is asked for again when the reader comes back to the tab
 * after a minute or more, so that what was deleted or forbidden meanwhile does not stay.
 */
export function useRenewal({ current, reload }: Loaded<unknown>) {
  useEffect(() => {
    if (current === undefined) return;
    const answered = Date.now();
    const renew = () => document.hidden || Date.now() - answered < 60 * second || reload();
    document.addEventListener("visibilitychange", renew);
    return () => document.removeEventListener("visibilitychange", renew);
  }, [current]);
}
