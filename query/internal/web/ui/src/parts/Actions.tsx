import { useEffect, useState } from "preact/hooks";
import { Icon } from "./Icon";

/** Copies a link. A page served over plain HTTP has no clipboard, and shows the link instead. */
export function CopyLink({ href }: { href: string }) {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    const timer = copied ? setTimeout(() => setCopied(false), 2000) : undefined;
    return () => clearTimeout(timer);
  }, [copied]);
  const copy = async () => {
    const url = new URL(href, location.href).href;
    try {
      await navigator.clipboard.writeText(url);
      setCopied(true);
    } catch {
      prompt("Copy this link", url);
    }
  };
  return (
    <button type="button" class="quiet" title="Copy link" onClick={copy}>
      <Icon name={copied ? "check" : "link"} />
      <span aria-live="polite">{copied ? "Copied" : "Copy link"}</span>
    </button>
  );
}

interface Saved {
  name: string;
  /** The bytes, or how to fetch them. */
  content: Blob | string | (() => Promise<Blob | string>);
  children?: string;
}

/** Saves bytes as a file, under a type that no browser renders. */
export function Download({ name, content, children = "Download" }: Saved) {
  const [failure, setFailure] = useState<Error>();
  const save = async () => {
    setFailure(undefined);
    const bytes = typeof content === "function" ? await content() : content;
    const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return (
    <>
      {failure && (
        <span class="sub bad" role="alert">
          {failure.message}
        </span>
      )}
      <button type="button" class="quiet" onClick={() => save().catch(setFailure)}>
        <Icon name="download" />
        {children}
      </button>
    </>
  );
}
