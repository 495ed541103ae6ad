import { useEffect } from "preact/hooks";
import type { Bill } from "../api/types";
import { isEmpty, tokensIn } from "../api/usage";
import { useFreshStart, useTitle } from "../app/hooks";
import { useRenewal } from "../app/polling";
import { navigate, queryString, type Route } from "../app/route";
import { Fold } from "../parts/Fold";
import { Hint } from "../parts/Hint";
import { Pending } from "../parts/Status";
import { compact, credits, number } from "../text/format";
import { BillTable } from "./BillTable";
import { Assumptions, Doubts, Omissions } from "./Caveats";
import { Chart } from "./Chart";
import { rangeName } from "./days";
import { Filters } from "./Filters";
import { Groups, type Shown, useArrival } from "./Groups";
import { usePriced } from "./hooks";
import { isDated, readReport, withRange, zoneOf } from "./report";
import { tableOf } from "./rows";
import { costOf, detail } from "./Tokens";

export function UsagePage({ route }: { route: Route }) {
  // Another grouping is of the same calls, and leaves the reader at the table.
  const question = queryString({ ...route, chart: undefined, groupBy: undefined, timezone: zoneOf(route) });
  const loaded = usePriced((signal) => readReport(route, signal), [question], route.groupBy);
  useRenewal(loaded);
  useTitle("Usage");
  const report = loaded.current;
  const main = useFreshStart(question);
  const arrival = useArrival(report);
  const nothing = report && isEmpty(report.total);
  const allTime = queryString(withRange(route, { days: "all" }));
  // A reader who chose no range is better served by old calls than by none.
  useEffect(() => {
    if (nothing && !route.days && !isDated(route)) navigate(allTime, "replace");
  }, [report]);
  return (
    <main class="list-page usage-page" tabIndex={-1} ref={main}>
      <h1>Usage</h1>
      <Filters route={route} report={loaded.value} />
      <Pending of={loaded} />
      {report && <Doubts of={report} />}
      {nothing && (
        <div class="card nothing stack tight" role="status">
          <h2>No model calls{(report.from || report.to) && " in this range"}</h2>
          <p class="muted">Searched {rangeName(report, report.zone)}.</p>
          <Hint text={report.hint} />
          {(report.from || report.to) && <a href={allTime}>Show all time</a>}
        </div>
      )}
      {report && !nothing && (
        <Figures route={route} report={report} arrival={arrival} busy={loaded.loading && !report.behind} />
      )}
    </main>
  );
}

function Figures({ route, report, arrival, busy }: Shown & { busy: boolean }) {
  const { total, periods, prices, unit, from, to } = report;
  // One day would be one bar, which only keeps the table out of sight.
  const charted = !from || from !== to;
  const dates = periods.map(({ date, total }) => ({ ...total, key: date, [unit]: date }));
  return (
    <div class="stack figures" aria-busy={busy}>
      <Totals bill={total} />
      <Omissions bill={total} prices={prices} />
      {charted && <Chart route={route} report={report} />}
      {charted && report.by.join() !== unit && (
        <Fold class="boxed flush by-day" summary={<b>The {unit}s as a table</b>}>
          <BillTable name={`Usage by ${unit}`} {...tableOf(report, [unit], dates)} />
        </Fold>
      )}
      <Groups route={route} report={report} arrival={arrival} />
      <Assumptions prices={prices} />
    </div>
  );
}

function Totals({ bill }: { bill: Bill }) {
  const cached = tokensIn(bill) > 0 && `${Math.round((100 * bill.cache_read) / tokensIn(bill))}% from cache`;
  const totals = [
    ["Estimated cost", costOf(bill), bill.lower_bound && "a lower bound"],
    ["Model calls", number(bill.calls), bill.unknown > 0 && `and ${number(bill.unknown)} unknown`],
    ["Tokens in", compact(tokensIn(bill)), cached],
    ["Tokens out", compact(bill.out)],
    ...(bill.credits ? [["Credits", credits(bill.credits)]] : []),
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
