import { useMemo, useState } from "preact/hooks";
import type { Hunk } from "../api/types";
import { count, number } from "../text/format";
import { Marked } from "./Marked";

const linesAtOnce = 500;

interface Line {
  kind: "added" | "removed" | "kept" | "gap";
  before?: number;
  after?: number;
  text: string;
}

function numbered(hunks: Hunk[]): Line[] {
  return hunks.flatMap((hunk, i) => {
    let { old_start: before, new_start: after } = hunk;
    const lines = (hunk.lines ?? []).map((text): Line => {
      if (text.startsWith("+")) return { kind: "added", after: after++, text };
      if (text.startsWith("-")) return { kind: "removed", before: before++, text };
      if (text.startsWith("\\")) return { kind: "gap", text };
      return { kind: "kept", before: before++, after: after++, text };
    });
    return i === 0 ? lines : [{ kind: "gap", text: "⋯" }, ...lines];
  });
}

/** A unified diff with both line numbers. */
export function Diff({ hunks }: { hunks: Hunk[] }) {
  const lines = useMemo(() => numbered(hunks), [hunks]);
  const [shown, setShown] = useState(linesAtOnce);
  return (
    <div class="diff">
      {lines.slice(0, shown).map((line, i) => (
        <div key={i} class={`diff-line ${line.kind}`}>
          <span>{line.before}</span>
          <span>{line.after}</span>
          <span>{line.kind !== "gap" && line.text[0]}</span>
          <code>
            <Marked text={line.kind === "gap" ? line.text : line.text.slice(1)} />
          </code>
        </div>
      ))}
      {lines.length > shown && (
        <button type="button" class="quiet" onClick={() => setShown(shown * 4)}>
          Show more ({count(lines.length - shown, "line")} left)
        </button>
      )}
    </div>
  );
}

export function DiffStat({ added, removed }: { added: number | null; removed: number | null }) {
  if (!added && !removed) return null;
  return (
    <span class="diff-stat">
      {!!added && <span class="good">+{number(added)}</span>} {!!removed && <span class="bad">−{number(removed)}</span>}
    </span>
  );
}
