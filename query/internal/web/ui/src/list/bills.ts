import type { Indexed, Row } from "../api/types";
import { usageBy } from "../api/usage";

/** How many conversations one request names, which keeps its URL short enough for a proxy. */
const idsAtOnce = 50;

export const rowKey = (row: Record<"service" | "instance" | "conversation", string | null>) =>
  JSON.stringify([row.service, row.instance, row.conversation]);

/** Asks the index about the conversations of a page of the list. */
export async function inBatches<T extends Indexed>(rows: Row[], ask: (ids: string[]) => Promise<T>) {
  const ids = [...new Set(rows.map((row) => row.conversation))];
  const batches = Map.groupBy(ids, (_, i) => Math.floor(i / idsAtOnce));
  const answers = await Promise.all([...batches.values()].map(ask));
  return {
    answers,
    behind: answers.some((answer) => answer.behind),
    problems: answers.flatMap((answer) => answer.problems ?? []),
  };
}

/** The bills of a page of the list, by rowKey. */
export async function readBills(rows: Row[], signal: AbortSignal) {
  const { answers, ...index } = await inBatches(rows, (conversation) =>
    usageBy(["conversation", "service", "instance"], { conversation }, signal),
  );
  return { bills: new Map(answers.flatMap((answer) => answer.rows).map((row) => [rowKey(row), row])), ...index };
}
