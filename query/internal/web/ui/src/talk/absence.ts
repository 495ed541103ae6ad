// Why a step has no words to show. Missing, unreadable, expired, withheld and empty all look
// alike in a node, and a reader must not take one for another.
import type { Outline, Ref } from "../api/types";
import { size } from "../text/format";

export type Loss = "missing" | "unreadable" | "expired";

/** What became of a record's file, if the document could not load it. The format fixes these problems' words. */
export function lossOf(ref: Ref | undefined, { summary, expired }: Outline): Loss | undefined {
  if (!ref) return undefined;
  const { seq } = ref;
  if (summary.problems.some((problem) => problem.startsWith(`file seq ${seq} of session `))) return "unreadable";
  const missing = summary.problems.some((problem) => {
    const [, first, last = first] =
      /^rounds? [\d-]+: landed files? seq (\d+)(?:-(\d+))? \w+ missing$/.exec(problem) ?? [];
    return Number(first) <= seq && seq <= Number(last);
  });
  if (!missing) return undefined;
  return seq <= (expired?.seq ?? 0) ? "expired" : "missing";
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
