import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Body } from "../api/source";
import type { EarlierCall, Ref } from "../api/types";
import { useLoad } from "../app/hooks";
import { useReading } from "../conversation/reading";
import { Pending } from "../parts/Status";
import { parse } from "../text/json";
import { readSent } from "./shape";
import { assemble, continues, type Seen } from "./thread";
import { WithBody } from "./WithBody";

export interface Prompt {
  /** The request. What is withheld of the earlier calls counts as withheld of it. */
  body: Body;
  /** Undefined if the request is in no known shape. */
  seen?: Seen;
  /** The calls that it continues, the latest first. */
  earlier: EarlierCall[];
}

type Draw = (prompt: Prompt) => ComponentChildren;

/** Draws what the model saw, once a request and the calls that it continues have loaded. */
export function WithSeen({ what, at, children }: { what: string; at: Ref | undefined; children: Draw }) {
  return (
    <WithBody what={what} at={at}>
      {(body) => at && <WithThread at={at} body={body} draw={children} />}
    </WithBody>
  );
}

function WithThread({ at, body, draw }: { at: Ref; body: Body; draw: Draw }) {
  const { source } = useReading();
  const sent = useMemo(() => readSent(parse(body.text)), [body]);
  const wanted = sent && continues(sent.rest);
  const thread = useLoad(async (signal) => wanted && source.thread(at, signal), [body]);
  const content = useMemo(() => {
    const earlier = wanted ? thread.current : [];
    if (!earlier) return undefined;
    const bodies = [body, ...earlier.flatMap((call) => [call.request, call.response])];
    const withheld = [...new Set(bodies.flatMap((each) => each.withheld ?? []))];
    return draw({ body: { ...body, withheld }, seen: sent && assemble(sent, earlier), earlier });
  }, [body, wanted && thread.current]);
  return content ?? <Pending of={thread} />;
}
