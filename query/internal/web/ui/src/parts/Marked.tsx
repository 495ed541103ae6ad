import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import { splitMarkers } from "../text/markers";

/** A marker's tooltip. It is empty where nothing is masked, so that what looks like a marker is only text. */
export const MarkerHint = createContext("");

/** Text as it is, with its markers set off. */
export function Marked({ text }: { text: string }): ComponentChildren {
  const hint = useContext(MarkerHint);
  if (!hint) return text;
  return splitMarkers(text).map((piece, i) =>
    i % 2 === 0 ? (
      piece
    ) : (
      <span key={i} class="marker" title={hint}>
        {piece}
      </span>
    ),
  );
}
