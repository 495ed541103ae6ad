import { none, usageBy } from "../api/usage";
import { useLoad } from "../app/hooks";
import { navigate, type Params, queryString, type Route } from "../app/route";
import { Choice, DateField, Within } from "../parts/Fields";
import { SenderFields } from "../parts/SenderFields";
import { type Days, dayAt, monthBefore } from "./days";
import { defaultDays, isDated, type Report, usageFilters, withRange, zoneOf } from "./report";

const ranges = [
  ["7", "7 days"],
  ["30", "30 days"],
  ["90", "90 days"],
  ["all", "All time"],
];

/** Who and what has usage in a report's range, whatever its filters. */
function useBilled(report?: Report) {
  const range = report && { from: report.from, to: report.to, timezone: report.zone };
  return useLoad(
    async (signal) => range && usageBy(["service", "instance", "person", "team", "project"], range, signal),
    [range && queryString(range)],
  ).value?.rows;
}

export function Filters({ route, report }: { route: Route; report?: Report }) {
  const set = (change: Params) => navigate(queryString({ ...route, ...change }), "replace");
  const dated = isDated(route);
  const { from, to } = route.from || route.to ? route : (report ?? {});
  const setDates = (change: Days) => set(withRange(route, { from, to, days: "all", ...change }));
  const billed = useBilled(report) ?? [];
  const lastMonth = monthBefore(dayAt(Date.now(), report?.zone ?? "UTC"));
  const filters = usageFilters(route);
  const unfiltered = { ...route, ...Object.fromEntries(Object.keys(filters).map((name) => [name, undefined])) };
  return (
    <search class="filters">
      <SenderFields route={route} set={set} billed={billed} />
      <Choice
        label="Model"
        name="model"
        value={route.model}
        options={report?.periods.flatMap(({ models }) => models.map(({ model }) => model || none)).sort() ?? []}
        onChange={(model) => set({ model })}
      />
      <div class="time-filters">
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
        <nav class="choices" aria-label="Ranges">
          {ranges.map(([days, name]) => (
            <a
              key={days}
              href={queryString(withRange(route, { days }))}
              aria-current={!dated && (route.days ?? defaultDays) === days}
            >
              {name}
            </a>
          ))}
          <a href={queryString({ ...withRange(route, {}), month: lastMonth })} aria-current={route.month === lastMonth}>
            Last month
          </a>
        </nav>
        <Within route={route} />
        {Object.values(filters).some(Boolean) && (
          <a class="quiet" href={queryString(unfiltered)}>
            Clear filters
          </a>
        )}
      </div>
    </search>
  );
}
