import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import { getJSON } from "../api/client";
import type { Me } from "../api/types";
import { MarkerHint } from "../parts/Marked";
import { useLoad } from "./hooks";

const MeContext = createContext<Me | undefined>(undefined);

/** What the server does for this reader, once it has said. */
export const useMe = () => useContext(MeContext);

function markerHint(me?: Me): string {
  if (!me) return "A secret is masked here.";
  if (!me.masking) return "";
  return me.can_reveal
    ? "A secret is masked here. To see it, choose Reveal secrets in its conversation."
    : "A secret is masked here. Your token lacks the permission to reveal it.";
}

/** Asks who is reading. The page does not wait for the answer, and works without it. */
export function Caller({ children }: { children: ComponentChildren }) {
  const me = useLoad((signal) => getJSON<Me>("me", {}, signal), []).value;
  return (
    <MeContext.Provider value={me}>
      <MarkerHint.Provider value={markerHint(me)}>{children}</MarkerHint.Provider>
    </MeContext.Provider>
  );
}
