import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { isReturning } from "../app/memory";
import { Icon } from "./Icon";

interface Props {
  class: string;
  summary: ComponentChildren;
  /** Opens the fold whenever it changes to a truthy value. The reader may close it again. */
  reveal?: unknown;
  /** Called when the reader opens it. */
  onOpen?: () => void;
  children: ComponentChildren;
}

/** A disclosure whose content is neither drawn nor fetched while it is closed. */
export function Fold({ class: name, summary, reveal, onOpen, children }: Props) {
  const [open, setOpen] = useState(Boolean(reveal));
  useLayoutEffect(() => {
    if (reveal) setOpen(true);
  }, [reveal]);
  const toggle = () => {
    setOpen(!open);
    if (!open && !isReturning()) onOpen?.();
  };
  return (
    <div class={`fold ${name}`}>
      <button type="button" class="fold-head" aria-expanded={open} onClick={toggle}>
        <Icon name="chevron" />
        {summary}
      </button>
      {open && <div class="fold-body">{children}</div>}
    </div>
  );
}
