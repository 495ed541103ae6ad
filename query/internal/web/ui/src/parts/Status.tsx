import type { ComponentChildren } from "preact";
import type { Loaded } from "../app/hooks";
import { Icon, type IconName } from "./Icon";

export function Notice({ icon = "note", children }: { icon?: IconName; children: ComponentChildren }) {
  return (
    <div class="notice">
      <Icon name={icon} />
      <div>{children}</div>
    </div>
  );
}

export function Failure({ error, retry, lead }: { error: Error; retry: () => void; lead?: string }) {
  return (
    <div class="notice failure" role="alert">
      <Icon name="alert" />
      <div>
        {lead && <b>{lead} </b>}
        {error.message}
      </div>
      <button type="button" class="button" onClick={retry}>
        Try again
      </button>
    </div>
  );
}

/** Stands in for a value that has not loaded, or says that the one on screen could not be renewed. */
export function Pending({ of: { current, error, reload } }: { of: Loaded<unknown> }) {
  const lead = current === undefined ? undefined : "What is shown may be out of date.";
  if (error) return <Failure error={error} retry={reload} lead={lead} />;
  return current === undefined ? <Loading /> : null;
}

function Loading() {
  return (
    <p class="loading" role="status">
      Loading…
    </p>
  );
}

/** Stands in for a whole page, while it loads or once it has failed. */
export function PendingPage({ of: { error, reload } }: { of: Pick<Loaded<unknown>, "error" | "reload"> }) {
  return (
    <main class="centred" tabIndex={-1}>
      {error ? (
        <div class="stack">
          <h1>This page cannot be shown</h1>
          <Failure error={error} retry={reload} />
        </div>
      ) : (
        <Loading />
      )}
    </main>
  );
}
