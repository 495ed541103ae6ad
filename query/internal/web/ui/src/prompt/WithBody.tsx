import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { hasStatus } from "../api/client";
import type { Body } from "../api/source";
import type { Ref } from "../api/types";
import { useLoad } from "../app/hooks";
import { useReading } from "../conversation/reading";
import { Notice, Pending } from "../parts/Status";

interface Props {
  /** Names the body in a sentence. */
  what: string;
  at: Ref | undefined;
  children: (body: Body) => ComponentChildren;
}

/** Draws a provider body once it has loaded, or says why there is none to draw. */
export function WithBody({ what, at, children }: Props) {
  const { source } = useReading();
  const loaded = useLoad(async (signal) => at && source.body(at, signal), [source.revealed, at?.seq, at?.row]);
  const { value, error } = loaded;
  // A body is parsed once, not on every change of route.
  const content = useMemo(() => value && children(value), [value]);
  if (!at) {
    return (
      <Notice>
        <b>No {what} was captured for this call.</b>{" "}
        {source.outline.summary.provider_bodies > 0
          ? "The conversation has provider bodies, but none could be tied to it."
          : "A call has its bodies only if the sender collected them."}
      </Notice>
    );
  }
  const { expired } = source.outline;
  if (hasStatus(error, 404) && expired?.seq && !expired.problems?.length) {
    return (
      <Notice icon="clock">
        <b>The {what} cannot be rebuilt without the conversation's expired beginning.</b> {error.message}
      </Notice>
    );
  }
  if (hasStatus(error, 403, 404)) {
    const withheld = error.status === 403;
    return (
      <Notice icon={withheld ? "lock" : "alert"}>
        <b>
          The {what} {withheld ? "is withheld by this server" : "was captured, but cannot be rebuilt"}.
        </b>{" "}
        {error.message}
      </Notice>
    );
  }
  return value ? content : <Pending of={loaded} />;
}

export function Masked({ body }: { body: Body }) {
  if (body.withheld.length === 0) return null;
  const hidden = body.withheld.filter((name) => name !== "secrets");
  return (
    <Notice icon="lock">
      {hidden.length > 0 && <b>Withheld by this server: {hidden.join(", ")}. </b>}
      {body.withheld.includes("secrets") && <b>Secrets are masked here, and the model saw their values. </b>}
      The rest is as the model got it.
    </Notice>
  );
}
