// Says which call a part of a prompt comes from.
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { EarlierCall } from "../api/types";
import { useReading } from "../conversation/reading";
import { Notice } from "../parts/Status";
import { count } from "../text/format";
import { clockBeside } from "../text/time";
import type { Message } from "./message";

/** When the call on screen was made. A time on another day is shown with its date. */
export const CallTime = createContext(0);

export function At({ time }: { time: number }) {
  const known = useContext(CallTime);
  return time ? `at ${clockBeside(time, known)}` : "at an unknown time";
}

export function CallLink({ call, tab = "request" }: { call: EarlierCall; tab?: string }) {
  const { link } = useReading();
  if (!call.step) return <code>{call.id}</code>;
  return (
    <a class="inline" href={link({ step: call.step, prompt: tab })}>
      {call.id}, <At time={call.at} />
    </a>
  );
}

export function Assembled({ earlier, whole }: { earlier: EarlierCall[]; whole: boolean }) {
  if (!earlier[0]) return null;
  return (
    <Notice icon="link">
      <b>Assembled from the calls before.</b> This request continues <CallLink call={earlier[0]} />, and holds only what
      is new.{" "}
      {whole
        ? `The rest of what the model saw is taken from ${count(earlier.length, "earlier call")}.`
        : "The model saw more than is shown, because a part of the thread cannot be read."}{" "}
      Raw has the request as it was sent.
    </Notice>
  );
}

/** Stands where a thread has a body that cannot be read. */
export function Gap({ message: { from, missing } }: { message: Message }) {
  const { expired } = useReading().source.outline;
  if (!from) return null;
  return (
    <div class="thread-gap">
      <Notice icon="alert">
        <b>Not shown:</b> {from.role === "request" ? "all that the model saw in" : "the reply of"}{" "}
        <CallLink call={from.call} tab={from.role} />. <span class="why">{missing}.</span>
        {from.role === "request" && !!expired?.seq && " The conversation's beginning has expired."}
      </Notice>
    </div>
  );
}
