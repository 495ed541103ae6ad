// How a reader's access ends. Leaving loads the page afresh, so that nothing read stays in memory.
import { useLayoutEffect, useState } from "preact/hooks";
import { type Problem, refusedEvent, send } from "../api/client";
import { forgetToken, token } from "../api/token";

/** Tells the browser's other tabs of a sign-out. */
const signOuts = new BroadcastChannel("parley.sign-out");

/** A link may hold words that were read, so it goes too. */
const startAfresh = () => location.replace(location.pathname);

export async function signOut() {
  await send("auth/logout", { method: "POST" });
  forgetToken();
  signOuts.postMessage(null);
  startAfresh();
}

export function dropToken() {
  forgetToken();
  location.reload();
}

/** Clears this page when another tab signs out, or when Back restores it from memory, perhaps after a sign-out. */
export function watchSignOuts() {
  signOuts.onmessage = () => token() || startAfresh();
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}

/** The first refusal of the reader. Those that follow it answer a page that is gone. */
export function useRefusal(): Problem | undefined {
  const [refusal, setRefusal] = useState<Problem>();
  useLayoutEffect(() => {
    const listener = (event: Event) => setRefusal((event as CustomEvent<Problem>).detail);
    addEventListener(refusedEvent, listener, { once: true });
    return () => removeEventListener(refusedEvent, listener);
  }, []);
  return refusal;
}
