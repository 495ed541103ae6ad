import { atOnePrice } from "../api/prices";
import type { Indexed, Row } from "../api/types";
import { usageBy } from "../api/usage";
import type { Params } from "../app/route";

/** How many conversations one request names, which keeps its URL short enough for a proxy. */
const idsAtOnce = 50;

export const rowKey = (row: Partial<Record<"service" | "instance" | "conversation", string | null>>) =>
  JSON.stringify([row.service, row.instance, row.conversation]);

function batchesOf(rows: Row[]): string[][] {
  const ids = [...new Set(rows.map((row) => row.conversation))];
  return [...Map.groupBy(ids, (_, i) => Math.floor(i / idsAtOnce)).values()];
}

const together = (answers: Indexed[]) => ({
  behind: answers.some((answer) => answer.behind),
  problems: [...new Set(answers.flatMap((answer) => answer.problems ?? []))],
});

/** Asks the index about the conversations of a page of the list. */
export async function inBatches<T extends Indexed>(rows: Row[], ask: (ids: string[]) => Promise<T>) {
  const answers = await Promise.all(batchesOf(rows).map(ask));
  return { answers, ...together(answers) };
}

/** What the conversations of a page of the list used in its range, by rowKey. */
export async function readBills(rows: Row[], range: Params, signal: AbortSignal) {
  const ask = (conversation: string[]) =>
    usageBy(["conversation", "service", "instance"], { conversation, ...range }, signal);
  const answers = await atOnePrice(() => Promise.all(batchesOf(rows).map(ask)));
  return {
    ...together(answers),
    prices: answers[0]?.prices ?? { id: "" },
    bills: new Map(answers.flatMap((answer) => answer.rows).map((row) => [rowKey(row), row])),
  };
}
