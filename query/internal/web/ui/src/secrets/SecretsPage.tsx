import { useState } from "preact/hooks";
import { getJSON } from "../api/client";
import type { Secret, Secrets } from "../api/types";
import { useMe } from "../app/Caller";
import { useFreshStart, useTitle } from "../app/hooks";
import { useRenewal } from "../app/polling";
import { navigate, type Params, queryString, type Route, senderFilters } from "../app/route";
import { Choice, TextField, TimeFields, Within } from "../parts/Fields";
import { Fold } from "../parts/Fold";
import { Hint } from "../parts/Hint";
import { SenderFields } from "../parts/SenderFields";
import { Notice, Pending } from "../parts/Status";
import { count, number } from "../text/format";
import { dateTime } from "../text/time";
import { useIndexed } from "../usage/hooks";
import { Places } from "./Places";

const keysAtOnce = 100;
/** More keys than this start folded. */
const openKeys = 3;

export function SecretsPage({ route }: { route: Route }) {
  const { conversation, rule, fingerprint, from, to } = route;
  const filters = { ...senderFilters(route), conversation, rule, fingerprint, from, to };
  const here = { page: "secrets", ...filters };
  const found = useIndexed((signal) => getJSON<Secrets>("secrets", filters, signal), [queryString(here)]);
  const answer = found.current;
  const { masking } = useMe();
  useRenewal(found);
  useTitle("Secrets");
  const main = useFreshStart(queryString(here));
  const set = (change: Params) => navigate(queryString({ ...here, ...change }), "replace");
  const filtered = Object.values(filters).some(Boolean);
  return (
    <main class="list-page secrets-page" tabIndex={-1} ref={main}>
      <h1>Secrets</h1>
      <search class="filters">
        <TextField
          label="Fingerprint"
          hint="Such as 3f9a"
          value={fingerprint}
          onChange={(fingerprint) => set({ fingerprint })}
        />
        <Choice
          label="Rule"
          name="rule"
          value={rule}
          options={found.value?.secrets.map((secret) => secret.rule).sort() ?? []}
          onChange={(rule) => set({ rule })}
        />
        <SenderFields route={filters} set={set} />
        <div class="time-filters">
          <TimeFields label="From" route={filters} set={set} />
          {filtered && (
            <a class="quiet" href={queryString({ page: "secrets" })}>
              Clear filters
            </a>
          )}
        </div>
        <Within route={here} />
      </search>
      <Pending of={found} />
      {answer?.behind && (
        <Notice icon="clock">Some files are not scanned yet, so keys may be missing. The list updates itself.</Notice>
      )}
      {answer?.problems?.map((problem) => (
        <Notice key={problem} icon="alert">
          The list may be short: {problem}.
        </Notice>
      ))}
      {answer?.secrets.length === 0 && masking && <Nothing answer={answer} filtered={filtered} />}
      {!!answer?.secrets.length && <Keys secrets={answer.secrets} here={here} />}
    </main>
  );
}

function Nothing({ answer, filtered }: { answer: Secrets; filtered: boolean }) {
  return (
    <div class="card nothing stack tight" role="status">
      <h2>
        {filtered ? "No key that was found matches" : "No key was found"}
        {(answer.behind || answer.problems) && " so far"}
      </h2>
      <Hint text={answer.hint} />
      <p class="muted">
        Only known kinds of key are found, so a password or a token of your own making may still be stored and shown.
      </p>
      <p class="muted">
        To look for one value in every stored byte, run <code>parley secrets --find -</code>
      </p>
    </div>
  );
}

function Keys({ secrets, here }: { secrets: Secret[]; here: Params }) {
  const [shown, setShown] = useState(keysAtOnce);
  const [open] = useState(secrets.length <= openKeys);
  return (
    <>
      <div class="card keys">
        <div class="key-columns sub" aria-hidden="true">
          <span>Rule</span>
          <span>Fingerprint</span>
          <span>First seen</span>
          <span>Last seen</span>
          <span>Conversations</span>
        </div>
        {secrets.slice(0, shown).map((secret) => (
          <Fold
            key={`${secret.rule} ${secret.fingerprint}`}
            class="key"
            reveal={open}
            summary={<Key secret={secret} />}
          >
            <Places secret={secret} here={here} />
          </Fold>
        ))}
      </div>
      <div class="pager">
        <span class="muted" role="status">
          {secrets.length > shown && `The latest ${number(shown)} of `}
          {count(secrets.length, "key")}
        </span>
        <span class="spacer" />
        {secrets.length > shown && (
          <button type="button" class="button" onClick={() => setShown(shown * 4)}>
            Show more
          </button>
        )}
      </div>
    </>
  );
}

function Key({ secret: { rule, fingerprint, first_time, last_time, conversations } }: { secret: Secret }) {
  return (
    <span class="key-columns">
      <b class="cut">{rule}</b>
      <code>
        <b>{fingerprint.slice(0, 4)}</b>
        <span class="muted">{fingerprint.slice(4)}</span>
      </code>
      <span data-label="first">{dateTime(first_time)}</span>
      <span data-label="last">{dateTime(last_time)}</span>
      <span class="cut">
        <span class="tag">{number(conversations.length)}</span>{" "}
        <code class="muted">{conversations.slice(0, 10).join(", ")}</code>
      </span>
    </span>
  );
}
