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

/** The mark of an open conversation. It also says when its absence would prove nothing. */
export function OwnSecretsMark({ source }: { source: Source }) {
  const { address } = source;
  const { value, error } = useIndexed((signal) => getJSON<Secrets>("secrets", { ...address }, signal), [source]);
  const keys = value?.secrets.length ?? 0;
  if (keys > 0)
    return (
      <span>
        <SecretsMark address={address} keys={keys} />
      </span>
    );
  if (!error && !value?.behind && !value?.problems) return null;
  return (
    <a href={queryString({ page: "secrets", ...address })} title={error?.message}>
      {error ? "secrets unknown" : "not fully scanned for secrets"}
    </a>
  );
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
