import { getJSON } from "../api/client";
import type { Bill, Listing, Row } from "../api/types";
import { tokensIn } from "../api/usage";
import { useFreshStart, useLoad, useTitle } from "../app/hooks";
import { usePolling } from "../app/polling";
import { integer, queryString, type Route, senderFilters } from "../app/route";
import { DiffStat } from "../parts/Diff";
import { Hint } from "../parts/Hint";
import { Marked } from "../parts/Marked";
import { Pager } from "../parts/Pager";
import { SenderCell } from "../parts/Sender";
import { Notice, Pending } from "../parts/Status";
import { countSecrets, SecretsMark } from "../secrets/SecretsMark";
import { compact, count, credits, number } from "../text/format";
import { ago, dateTime, duration, span } from "../text/time";
import { Assumptions, Rejected } from "../usage/Caveats";
import { dayAt } from "../usage/days";
import { useIndexed, usePriced } from "../usage/hooks";
import { zoneOf } from "../usage/report";
import { costOf, detail, hasTokens } from "../usage/Tokens";
import { readBills, rowKey } from "./bills";
import { Filters } from "./Filters";
import { Welcome } from "./Welcome";

const pageSize = 100;

/** A link to the same senders' conversations by what they cost on the days of the list's range. */
function byCost(route: Route): string {
  const [from, to] = [route.from, route.to].map(integer).map((ms) => (ms ? dayAt(ms, zoneOf({})) : undefined));
  return queryString({ page: "usage", ...senderFilters(route), groupBy: "conversation", from, to, days: "all" });
}

export function ListPage({ route }: { route: Route }) {
  const { conversation, title, from, to, stage, cursor } = route;
  const filters = { ...senderFilters(route), conversation, title, from, to, stage };
  const filtered = Object.values(filters).some(Boolean);
  const question = queryString({ ...filters, cursor });
  const listing = useLoad(
    (signal) => getJSON<Listing>("conversations", { ...filters, cursor, limit: pageSize }, signal),
    [question],
  );
  const page = listing.current;
  usePolling(page && !listing.loading ? listing.reload : undefined, JSON.stringify(page));
  useTitle("Conversations");
  const main = useFreshStart(question);
  if (page?.conversations.length === 0 && !filtered && !cursor) return <Welcome scope={page.hint} />;
  return (
    <main class="list-page" tabIndex={-1} ref={main}>
      <h1>Conversations</h1>
      <Filters filters={filters} />
      <Pending of={listing} />
      {page?.behind && (
        <Notice icon="clock">The index is behind, so some conversations of this project may be missing.</Notice>
      )}
      {page?.conversations.length === 0 && (
        <div class="card nothing stack tight" role="status">
          <h2>No conversation matches</h2>
          <Hint text={page.hint} />
          <a href="?">Clear the filters</a>
        </div>
      )}
      {!!page?.conversations.length && (
        <>
          <Table rows={page.conversations} range={{ from, to }} dearest={byCost(route)} />
          <Pager
            holds={count(page.conversations.length, "conversation")}
            params={filters}
            cursor={cursor}
            next={page.next_cursor}
          />
        </>
      )}
    </main>
  );
}

function Table({ rows, range, dearest }: { rows: Row[]; range: Route; dearest: string }) {
  // A poll that brings the same rows asks for nothing more.
  const version = JSON.stringify(rows);
  const usage = usePriced((signal) => readBills(rows, range, signal), [], version);
  const secrets = useIndexed((signal) => countSecrets(rows, signal), [], version);
  const ranged = range.from || range.to;
  return (
    <>
      {secrets.error && (
        <p class="sub">
          Secrets could not be listed, so no conversation is marked: {secrets.error.message}{" "}
          <button type="button" class="inline" onClick={secrets.reload}>
            Try again
          </button>
        </p>
      )}
      <p class="sub period">
        Tokens and cost are those of {ranged ? "the calls in this range" : "each conversation's whole life"}.{" "}
        <a href={dearest}>Order by cost</a>
      </p>
      {usage.value && <Rejected prices={usage.value.prices} />}
      <table class="card table conversations">
        <thead>
          <tr>
            <th>Conversation</th>
            <th>Sender</th>
            <th>Project</th>
            <th>Last activity</th>
            <th class="figure">Span</th>
            <th class="figure">Talks</th>
            <th class="figure">Steps</th>
            <th class="figure minor">Subagents</th>
            <th class="figure">Lines</th>
            <th class="figure">Tokens</th>
            <th class="figure">{ranged ? "Cost in range" : "Lifetime cost"}</th>
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <TableRow
              key={rowKey(row)}
              bill={usage.value?.bills.get(rowKey(row))}
              keys={secrets.value?.keys.get(rowKey(row))}
              row={row}
              from={integer(range.from)}
            />
          ))}
        </tbody>
      </table>
      {(secrets.value?.behind || !!secrets.value?.problems.length) && (
        <p class="sub" title={secrets.value.problems.join("\n")}>
          Not all is scanned for secrets, so a conversation without a mark may hold one.
        </p>
      )}
      {usage.error && (
        <p class="sub">
          Tokens and cost could not be read: {usage.error.message}{" "}
          <button type="button" class="inline" onClick={usage.reload}>
            Try again
          </button>
        </p>
      )}
      {usage.value?.behind && <p class="sub">The index is behind, so tokens and cost may be short.</p>}
      {!!usage.value?.problems.length && (
        <p class="sub" title={usage.value.problems.join("\n")}>
          Some files could not be indexed, so tokens and cost may be short.
        </p>
      )}
      {!!usage.value?.prices.id && <Assumptions prices={usage.value.prices} />}
    </>
  );
}

function TableRow({ row, bill, keys = 0, from }: { row: Row; bill?: Bill; keys?: number; from?: number }) {
  const { service, instance, conversation } = row;
  // A reader who filtered by time is after that moment, not the conversation's start.
  const at = from !== undefined && from > row.from ? from : undefined;
  const last = row.to || row.last_arrival;
  return (
    <tr>
      <td class="name">
        <a class="cut" href={queryString({ service, instance, conversation, at })}>
          <Marked text={row.title || "Untitled"} />
        </a>
        <span class="cut sub">
          <SecretsMark address={{ service, instance, conversation }} keys={keys} />{" "}
          {!!row.missing_rounds && <span class="tag warn">{count(row.missing_rounds, "round")} missing</span>}{" "}
          {row.stage === "cold" && <span class="tag">cold</span>} <code>{conversation}</code>
        </span>
      </td>
      <SenderCell of={row} />
      <td class={row.project ? "project" : "project muted blank"}>
        <span class="cut">{row.project || "–"}</span>
      </td>
      <td class="when">
        <span class="cut">{dateTime(last)}</span>
        <span class="cut sub">{ago(last)}</span>
      </td>
      <td class="figure" title={span(row.from, row.to)}>
        {row.from && row.to ? duration(row.to - row.from) : "–"}
      </td>
      <td class="figure" data-unit="talks">
        {number(row.talks)}
      </td>
      <td class="figure" data-unit="steps">
        {number(row.steps)}
      </td>
      <td class="figure minor">{row.subagents === null ? "–" : number(row.subagents)}</td>
      <td class="figure">
        <DiffStat added={row.lines_added} removed={row.lines_removed} />
      </td>
      <BillCells bill={bill} />
    </tr>
  );
}

function BillCells({ bill }: { bill?: Bill }) {
  if (!bill || !(hasTokens(bill) || bill.credits)) {
    return (
      <>
        <td class="figure muted blank">{bill ? "unknown" : "–"}</td>
        <td class="figure muted blank">–</td>
      </>
    );
  }
  return (
    <>
      <td class="figure billed" data-unit={hasTokens(bill) ? "tokens" : undefined} title={detail(bill)}>
        {hasTokens(bill) ? compact(tokensIn(bill) + bill.out) : `${credits(bill.credits ?? 0)} credits`}
      </td>
      <td class={bill.cost === null ? "figure billed muted" : "figure billed cost"} title={detail(bill)}>
        {costOf(bill)}
      </td>
    </>
  );
}
