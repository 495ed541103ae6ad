import type { Ref } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { notePrices } from "../api/prices";
import { usageBy } from "../api/usage";
import { isReturning } from "../app/memory";
import { queryString, type Route } from "../app/route";
import { Download } from "../parts/Actions";
import { capitalised, count } from "../text/format";
import { BillTable } from "./BillTable";
import { toCSV } from "./csv";
import { rangeName } from "./days";
import { defaultGrouping, dimensions, type Report, usageFilters } from "./report";
import { tableOf } from "./rows";

const both = new Intl.ListFormat("en-GB");

/** When a bar or a row was opened, the table that it leads to takes the focus, and so comes into sight. */
export function useArrival(report: Report | undefined) {
  const ref = useRef<HTMLElement>(null);
  const before = useRef<{ grouping: string; filters: string }>(undefined);
  useEffect(() => {
    if (!report) return;
    const [grouping, filters] = [report.by.join(), queryString({ ...report.params, sort: undefined })];
    const last = before.current ?? { grouping, filters };
    if (grouping !== last.grouping && filters !== last.filters && !isReturning()) {
      ref.current?.focus({ preventScroll: true });
      ref.current?.scrollIntoView({ block: "nearest" });
    }
    before.current = { grouping, filters };
  }, [report]);
  return ref;
}

export interface Shown {
  route: Route;
  report: Report;
  arrival: Ref<HTMLElement>;
}

/** The table of the usage page, with the choice of its rows. */
export function Groups({ route, report, arrival }: Shown) {
  const { by, from, to, more_rows } = report;
  const chosen = by.join() === defaultGrouping.join() ? undefined : by.join();
  const name = chosen ? both.format(by) : "sender and model";
  const csv = async () => {
    const whole = await usageBy(by, report.params);
    notePrices(whole);
    return toCSV(by, whole.rows);
  };
  return (
    <section class={chosen ? "card groups" : "card groups by-sender"} ref={arrival} tabIndex={-1}>
      <header>
        <div class="title-row">
          <h2>By {name}</h2>
          <span class="spacer" />
          <Download name={`${["usage", ...by, from, to].filter(Boolean).join("_")}.csv`} content={csv}>
            Download CSV
          </Download>
        </div>
        <p class="facts">
          <span>{capitalised(rangeName(report, report.zone))}</span>
          {Object.entries(usageFilters(report.route)).map(
            ([filter, value]) =>
              value && (
                <span key={filter}>
                  {filter} {value}
                </span>
              ),
          )}
          {report.params.sort === "cost" && <span>dearest first</span>}
        </p>
        <nav class="choices" aria-label="Group by">
          {[undefined, ...dimensions].map((groupBy) => (
            <a key={groupBy} href={queryString({ ...route, groupBy })} aria-current={groupBy === chosen}>
              {capitalised(groupBy ?? "sender and model")}
            </a>
          ))}
        </nav>
      </header>
      <BillTable key={name} name={`Usage by ${name}`} {...tableOf(report, by, report.rows)} total={report.total}>
        {!!more_rows && (
          <p class="sub">This table leaves out the last {count(more_rows, "row")}. The total and the CSV have all.</p>
        )}
      </BillTable>
    </section>
  );
}
