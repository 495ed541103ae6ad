import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { clock, otherDay } from "../text/time";

/** A time on the day that the talk's heading gives. The subagents drawn inside it share that. */
export const TalkDay = createContext(0);

/** A time within the talk on screen, with its date if that is another day. */
export function When({ at }: { at: number }) {
  const day = otherDay(at, useContext(TalkDay));
  return (
    <time class="moment">
      {day && <b>{day} </b>}
      {clock(at)}
    </time>
  );
}
