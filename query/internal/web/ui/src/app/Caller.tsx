import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Me } from "../api/types";
import { MarkerHint } from "../parts/Marked";

interface Admitted {
  me: Me;
  askForToken: () => void;
}

const CallerContext = createContext<Admitted | undefined>(undefined);

function useCaller(): Admitted {
  const caller = useContext(CallerContext);
  if (!caller) throw new Error("Nobody is admitted.");
  return caller;
}

/** What the server does for this reader. */
export const useMe = () => useCaller().me;

function markerHint(me: Me): string {
  if (!me.masking) return "";
  return me.can_reveal
    ? "A secret is masked here. To see it, choose Reveal secrets in its conversation."
    : `A secret is masked here. ${me.name} lacks the permission to reveal it.`;
}

/** Tells the pages who is reading. */
export function Caller({ children, ...caller }: Admitted & { children: ComponentChildren }) {
  return (
    <CallerContext.Provider value={caller}>
      <MarkerHint.Provider value={markerHint(caller.me)}>{children}</MarkerHint.Provider>
    </CallerContext.Provider>
  );
}

export function AnotherToken() {
  return (
    <button type="button" class="link" onClick={useCaller().askForToken}>
      Enter another token
    </button>
  );
}
