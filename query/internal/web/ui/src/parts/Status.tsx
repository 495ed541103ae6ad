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

export function Failure({ error, retry }: { error: Error; retry: () => void }) {
  return (
    <div class="notice failure" role="alert">
      <Icon name="alert" />
      <div>{error.message}</div>
      <button type="button" class="button" onClick={retry}>
        Try again
      </button>
    </div>
  );
}

/** Stands in for a value that has not loaded. */
export function Pending({ of }: { of: Loaded<unknown> }) {
  if (of.error) return <Failure error={of.error} retry={of.reload} />;
  return (
    <p class="loading" role="status">
      Loading…
    </p>
  );
}
