import { useEffect } from "preact/hooks";
import type { Bill } from "../api/types";
import { isEmpty, tokensIn } from "../api/usage";
import { useTitle } from "../app/hooks";
import { navigate, type Params, queryString, type Route } from "../app/route";
import { Choice, DateField, Within } from "../parts/Fields";
import { Fold } from "../parts/Fold";
import { Hint } from "../parts/Hint";
import { SenderFields } from "../parts/SenderFields";
import { Notice, Pending } from "../parts/Status";
import { compact, count, number } from "../text/format";
import { BillTable } from "./BillTable";
import { Chart } from "./Chart";
import { dayName, isDay } from "./days";
import { useIndexed } from "./hooks";
import { defaultDays, type Report, readReport, zoneOf } from "./report";
import { costOf, detail, modelName, omissions } from "./Tokens";

const ranges = [
  ["7", "7 days"],
  ["30", "30 days"],
  ["90", "90 days"],
  ["all", "All time"],
];

const lastDays = (route: Route, days?: string) => queryString({ ...route, days, from: undefined, to: undefined });

export function UsagePage({ route }: { route: Route }) {
  const loaded = useIndexed(
    (signal) => readReport(route, signal),
    [queryString({ ...route, chart: undefined }), zoneOf(route)],
  );
  useTitle("Usage");
  const report = loaded.value;
  const nothing = report && isEmpty(report.total);
  // A reader who chose no range is better served by old calls than by none.
  useEffect(() => {
    if (nothing && !route.days && !route.from && !route.to) navigate(lastDays(route, "all"), "replace");
  }, [report]);
  return (
    <main class="list-page usage-page" tabIndex={-1}>
      <h1>Usage</h1>
      <Filters route={route} report={report} />
      {!report && <Pending of={loaded} />}
      {report?.behind && <Notice icon="clock">The index is behind, so the newest calls are not counted yet.</Notice>}
      {report?.problems?.map((problem) => (
        <Notice key={problem} icon="alert">
          Not counted: {problem}.
        </Notice>
      ))}
      {nothing && (
        <div class="card nothing stack tight" role="status">
          <h2>No model calls{(report.from || report.to) && " in this range"}</h2>
          <Hint text={report.hint} />
          {(report.from || report.to) && <a href={lastDays(route, "all")}>Show all time</a>}
        </div>
      )}
      {report && !nothing && <Figures route={route} report={report} />}
    </main>
  );
}

function Filters({ route, report }: { route: Route; report?: Report }) {
  const set = (change: Params) => navigate(queryString({ ...route, ...change }), "replace");
  const dated = isDay(route.from) || isDay(route.to);
  const { from, to } = dated ? route : (report ?? {});
  const setDates = (change: Params) => set({ from, to, days: "all", ...change });
  return (
    <search class="filters">
      <SenderFields route={route} set={set} billed={report?.senders} />
      <DateField label="From" value={from} onChange={(from) => setDates({ from })} />
      <DateField label="To" value={to} onChange={(to) => setDates({ to })} />
      <Choice
        label="Time zone"
        name="timezone"
        none={`Yours (${zoneOf({})})`}
        value={route.timezone}
        options={["UTC", ...Intl.supportedValuesOf("timeZone")]}
        onChange={(timezone) => set({ timezone })}
      />
      <div class="time-filters">
        <nav class="choices" aria-label="Ranges">
          {ranges.map(([days, name]) => (
            <a key={days} href={lastDays(route, days)} aria-current={!dated && (route.days ?? defaultDays) === days}>
              {name}
            </a>
          ))}
        </nav>
        <Within route={route} />
      </div>
    </search>
  );
}

function Figures({ route, report }: { route: Route; report: Report }) {
  const { total, days, senders } = report;
  const bySpend = senders.toSorted((a, b) => (b.cost ?? -1) - (a.cost ?? -1) || tokensIn(b) - tokensIn(a));
  const left = omissions(total);
  return (
    <>
      <Totals bill={total} />
      {left.length > 0 && (
        <Notice>
          <b>Left out of the estimate.</b> {left.join(" ")}
          {total.cost === null && total.calls > 0 && (
            <>
              {" "}
              Prices come from the query service's <code>--prices-file</code>.
            </>
          )}
        </Notice>
      )}
      <Chart route={route} report={report} />
      <Fold class="boxed flush by-day" summary={<b>The days as a table</b>}>
        <BillTable
          name="Usage by day"
          headings={["Day"]}
          rows={days.map(({ date, total }) => ({ names: [dayName(date)], bill: total }))}
        />
      </Fold>
      <section class="card by-sender">
        <h2>By sender and model</h2>
        <BillTable
          name="Usage by sender and model"
          headings={["Service", "Instance", "Model"]}
          rows={bySpend.map((bill) => ({ names: [bill.service, bill.instance, modelName(bill.model)], bill }))}
          total={total}
        />
      </section>
      <p class="sub">
        Cost is an estimate from the server's prices file, in that file's currency. A call that two instances pushed is
        in the row of each, and once in the total.
      </p>
    </>
  );
}

function Totals({ bill }: { bill: Bill }) {
  const cached = tokensIn(bill) > 0 && `${Math.round((100 * bill.cache_read) / tokensIn(bill))}% from cache`;
  const totals = [
    ["Estimated cost", costOf(bill), bill.unpriced.length > 0 && `without ${count(bill.unpriced.length, "model")}`],
    ["Model calls", number(bill.calls), bill.unknown > 0 && `and ${number(bill.unknown)} unknown`],
    ["Tokens in", compact(tokensIn(bill)), cached],
    ["Tokens out", compact(bill.out)],
  ];
  return (
    <dl class="totals" title={detail(bill)}>
      {totals.map(([name, figure, note], i) => (
        <div key={i} class="card">
          <dt>{name}</dt>
          <dd>
            <b>{figure}</b> <span class="sub">{note}</span>
          </dd>
        </div>
      ))}
    </dl>
  );
}
