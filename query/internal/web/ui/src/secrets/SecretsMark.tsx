import { getJSON } from "../api/client";
import type { Address, Source } from "../api/source";
import type { Row, Secrets } from "../api/types";
import { queryString } from "../app/route";
import { inBatches, rowKey } from "../list/bills";
import { Icon } from "../parts/Icon";
import { count } from "../text/format";
import { useIndexed } from "../usage/hooks";

/** Says that keys were found in a conversation, and leads to them. */
export function SecretsMark({ address, keys }: { address: Address; keys: number }) {
  if (keys === 0) return null;
  return (
    <a class="badge found-secrets" href={queryString({ page: "secrets", ...address })}>
      <Icon name="key" />
      {count(keys, "secret")}
    </a>
  );
}

/** How many keys were found in an open conversation, and why a count of none may prove nothing. */
export function useSecretCount(source: Source): { keys: number; doubt?: string } {
  const { value, error } = useIndexed((signal) => getJSON<Secrets>("secrets", { ...source.address }, signal), [source]);
  const keys = value?.secrets.length ?? 0;
  if (error) return { keys, doubt: "secrets unknown" };
  return { keys, doubt: value?.behind || value?.problems ? "not fully scanned for secrets" : undefined };
}

/** How many keys were found in each conversation of a page of the list, by rowKey. */
export async function countSecrets(rows: Row[], signal: AbortSignal) {
  const { answers, ...index } = await inBatches(rows, (conversation) =>
    getJSON<Secrets>("secrets", { conversation }, signal),
  );
  const keys = new Map<string, number>();
  for (const { places, place_count, conversations } of answers.flatMap((answer) => answer.secrets)) {
    // Only places tell two senders' conversations of one id apart, and some may be left out.
    const holders =
      places.length < place_count ? rows.filter((row) => conversations.includes(row.conversation)) : places;
    for (const key of new Set(holders.map(rowKey))) keys.set(key, (keys.get(key) ?? 0) + 1);
  }
  return { keys, ...index };
}
