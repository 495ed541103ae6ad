// What a record holds, or once held, beside a step's words.
import { useMemo } from "preact/hooks";
import type { Dropped } from "../api/types";
import { useReading } from "../conversation/reading";
import { Images } from "../parts/Images";
import { size } from "../text/format";
import { splitImages } from "../text/images";
import { asString, type JSONObject } from "../text/json";
import { stateNote } from "./absence";

const stateOf = (part: JSONObject) => asString(part.state) || "available";

/** Whether a part that is not the step's own is worth a word. */
export const isMentioned = (part: JSONObject) =>
  stateOf(part) !== "available" || part.k === "media" || part.k === "unknown";

/** Draws the images among some parts, and names each part that is cut or cannot be drawn. */
export function Beside({ parts }: { parts: JSONObject[] }) {
  const { outline } = useReading().source;
  const pictured = useMemo(() => parts.map((part) => ({ part, images: splitImages(part.data).images })), [parts]);
  const notes = pictured.flatMap(({ part, images }) => {
    const name = part.k === "media" ? `An attachment (${part.media || "no type"})` : `A part (${part.k || "no kind"})`;
    const [state, bytes] = [stateOf(part), Number(part.bytes) || 0];
    if (state !== "available") return `${name}. ${stateNote(state, bytes, [], outline)}`;
    return isMentioned(part) && images.length === 0 ? `${name} is only in the record.` : [];
  });
  return (
    <>
      <Images images={pictured.flatMap(({ images }) => images)} />
      {notes.map((note, i) => (
        <p key={i} class="absent">
          {note}
        </p>
      ))}
    </>
  );
}

export function LeftOut({ dropped = [] }: { dropped?: Dropped[] }) {
  return dropped.map(({ what, bytes, why }, i) => (
    <p key={i} class="absent">
      The sender left out {what} ({size(bytes)}){why && `: ${why}`}.
    </p>
  ));
}
