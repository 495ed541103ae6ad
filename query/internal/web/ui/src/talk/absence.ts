// Why a step has no words to show. Missing, unreadable, expired, withheld and empty all look
// alike in a node, and a reader must not take one for another.
import type { Outline, Ref } from "../api/types";
import { count, size, sum } from "../text/format";

export type Loss = "missing" | "unreadable" | "expired";

/** The runs of files that the document could not load. The format fixes these problems' words. */
function losses({ summary, expired }: Outline): { first: number; last: number; loss: Loss }[] {
  const removed = expired?.seq ?? 0;
  const [unreadable, absent] = [
    /^file seq (\d+) of session /,
    /^rounds? [\d-]+: landed files? seq (\d+)(?:-(\d+))? \w+ missing$/,
  ].map((pattern) =>
    summary.problems.flatMap((problem) => {
      const [, first, last = first] = pattern.exec(problem) ?? [];
      return first ? { first: Number(first), last: Number(last) } : [];
    }),
  );
  return [
    ...(unreadable ?? []).map((run) => ({ ...run, loss: "unreadable" as const })),
    ...(absent ?? []).flatMap(({ first, last }) => [
      { first, last: Math.min(last, removed), loss: "expired" as const },
      { first: Math.max(first, removed + 1), last, loss: "missing" as const },
    ]),
  ].filter(({ first, last }) => first <= last);
}

/** What became of a record's file, if the document could not load it. */
export function lossOf(ref: Ref | undefined, outline: Outline): Loss | undefined {
  return ref && losses(outline).find(({ first, last }) => first <= ref.seq && ref.seq <= last)?.loss;
}

/**
 * The files that leave an answer in doubt, such as "File 2 is missing", or nothing if all were read.
 * What expired before the file `since` casts no doubt.
 */
export function lostFiles(outline: Outline, since = 0): string {
  const runs = losses(outline).filter(({ last, loss }) => loss !== "expired" || last >= since);
  const files = sum(runs.map(({ first, last }) => last - first + 1));
  const fates = [...new Set(runs.map(({ loss }) => loss))].join(" or ");
  if (files === 0) return "";
  return files === 1 ? `File ${runs[0]?.first} is ${fates}` : `${count(files, "file")} are ${fates}`;
}

export function lossNote(loss: Loss, { seq, row }: Ref): string {
  return {
    missing: `Missing: this is in file ${seq}, which is not stored.`,
    unreadable: `Unreadable: record ${row} of file ${seq} cannot be read.`,
    expired: `Expired: this was in file ${seq}, which retention removed.`,
  }[loss];
}

const states = new Map([
  ["omitted", "Omitted"],
  ["redacted", "Redacted at the source"],
  ["too_large", "Too large for the sender to keep"],
  ["truncated", "Cut short by the sender"],
  ["unavailable", "Not recorded"],
]);

/** Why a part holds less than it did. */
export function stateNote(state: string, bytes: number, flags: string[], { summary }: Outline): string {
  let reason = states.get(state) ?? state;
  if (state === "omitted" && Object.keys(summary.withheld).length > 0) {
    const hidden = flags.filter((flag) => Object.hasOwn(summary.withheld, flag));
    // The server also withholds some records that have no flag.
    reason = `Withheld by this server${hidden.length > 0 ? ` (${hidden.join(", ")})` : ", or by the sender"}`;
  }
  return `${reason}${bytes ? `; it was ${size(bytes)}` : ""}.`;
}
