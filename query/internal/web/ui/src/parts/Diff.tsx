import { useMemo, useState } from "preact/hooks";
import type { Hunk } from "../api/types";
import { count, number } from "../text/format";
import { space, splitAround, withoutSpace } from "../text/spaces";
import { Marked } from "./Marked";

const linesAtOnce = 500;

interface Line {
  kind: "added" | "removed" | "kept" | "gap";
  before?: number;
  after?: number;
  text: string;
  /** The line on the other side that differs from it only in white space. */
  twin?: string;
}

function pairTwins(lines: Line[]) {
  const removed = new Map<string, Line>();
  for (const line of lines) {
    const text = line.text.slice(1);
    if (line.kind === "removed") removed.set(withoutSpace(text), line);
    const old = line.kind === "added" ? removed.get(withoutSpace(text)) : undefined;
    if (old && old.text.slice(1) !== text) [line.twin, old.twin] = [old.text.slice(1), text];
  }
}

/** Of a line's differing part, this many characters have their white space drawn. */
const mostDrawn = 2000;
const signs = new Map([
  [" ", "·"],
  ["\t", "→"],
  ["\r", "␍"],
]);

/** A line with signs for the white space in which it differs. They are not copied with its text. */
function Spaced({ text, twin }: { text: string; twin: string }) {
  const [start, middle, end] = splitAround(text, twin);
  return (
    <>
      <Marked text={start} />
      {middle
        .slice(0, mostDrawn)
        .split(space)
        .map((piece, i) =>
          i % 2 === 0 ? (
            piece
          ) : (
            <span key={i} class="space" data-sign={signs.get(piece) ?? "⍽"}>
              {piece}
            </span>
          ),
        )}
      <Marked text={middle.slice(mostDrawn) + end} />
    </>
  );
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
    pairTwins(lines);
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
            {line.twin === undefined ? (
              <Marked text={line.kind === "gap" ? line.text : line.text.slice(1)} />
            ) : (
              <Spaced text={line.text.slice(1)} twin={line.twin} />
            )}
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
