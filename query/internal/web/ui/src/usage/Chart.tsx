import { useState } from "preact/hooks";
import type { Bill, UsageRow } from "../api/types";
import { addBills, isEmpty, tokensIn } from "../api/usage";
import { moveByArrow } from "../app/hooks";
import { queryString, type Route } from "../app/route";
import { capitalised, compact, credits, money, moneyAtLeast, percent, sum } from "../text/format";
import { addDays, dateName, daysBetween, isDay } from "./days";
import type { Period, Report } from "./report";
import { behind } from "./rows";
import { modelName, phrase, Tokens } from "./Tokens";

/** A range with no start is drawn at least this long, so that one bar is a bar and not a wall. */
const leastDays = { day: 14, month: 150 };
/** Beyond this many, days or months without calls are left out. */
const mostBars = 400;
/** The models that have a colour of their own. The rest share one. */
const colours = 4;
const mostTicks = 8;

const cost = { id: "cost", name: "Estimated cost", of: (bill: Bill) => bill.cost ?? 0, write: money };
const tokens = { id: "tokens", name: "Tokens", of: (bill: Bill) => tokensIn(bill) + bill.out, write: compact };
const credited = { id: "credits", name: "Credits", of: (bill: Bill) => bill.credits ?? 0, write: credits };

/** Every day or month of the range, or undefined if they are too many to draw. */
function calendar({ periods, unit, from, to }: Report): Period[] | undefined {
  const [earliest, latest] = [periods[0], periods.at(-1)].map((period) => period?.date);
  const [first, last] = unit === "day" ? [earliest, to ?? latest] : [`${earliest}-01`, to ?? `${latest}-01`];
  if (!isDay(first) || !isDay(last)) return undefined;
  const length = from ? daysBetween(from, last) + 1 : Math.max(leastDays[unit], daysBetween(first, last) + 1);
  if (length > mostBars * (unit === "day" ? 1 : 28)) return undefined;
  const used = new Map(periods.map((period) => [period.date, period]));
  const dates = Array.from({ length }, (_, i) => addDays(last, i + 1 - length).slice(0, unit === "day" ? 10 : 7));
  return [...new Set(dates)].map((date) => used.get(date) ?? { date, models: [], total: addBills([]) });
}

/** The least round number that is not below n, and whose half is round too. */
function ceiling(n: number): number {
  const unit = 10 ** Math.floor(Math.log10(n || 1));
  return unit * ([1, 2, 3, 4, 6, 8].find((factor) => unit * factor >= n) ?? 10);
}

const isShort = (bill: Bill) => bill.unknown > 0 || bill.unpriced.length > 0;

/** A bar for each day or month, divided by model, which opens its conversations. */
export function Chart({ route, report }: { route: Route; report: Report }) {
  const { unit, total } = report;
  const [pointedAt, point] = useState<string>();
  const offered = [cost, tokens, credited].filter((m) => (m === cost ? total.cost !== null : m.of(total) > 0));
  const measure = offered.find(({ id }) => id === route.chart) ?? offered[0] ?? tokens;
  const filled = calendar(report);
  const bars = filled ?? report.periods.slice(-mostBars);
  const pointed = bars.find(({ date }) => date === pointedAt);
  const peak = report.periods.slice(-mostBars).reduce((a, b) => (measure.of(b.total) > measure.of(a.total) ? b : a));
  const top = ceiling(measure.of(peak.total));
  const most = measure.of(peak.total);
  const highest = measure === cost && peak.total.lower_bound ? `at least ${moneyAtLeast(most)}` : measure.write(most);
  // Ranked by tokens, so that a model keeps its colour in every chart.
  const uses = report.periods.flatMap((period) => period.models);
  const models = [...Map.groupBy(uses, (use) => use.model)]
    .map(([model, bills]) => ({ model, bill: addBills(bills) }))
    .sort((a, b) => tokens.of(b.bill) - tokens.of(a.bill));
  const series = [
    ...models.slice(0, colours).map(({ model }) => ({ name: modelName(model), models: [model] })),
    { name: "other models", models: models.slice(colours).map(({ model }) => model) },
  ];
  const share = (bills: UsageRow[], of: unknown[]) => sum(bills.filter((b) => of.includes(b.model)).map(measure.of));
  const tickEvery = Math.ceil(bars.length / mostTicks);
  const span = [...new Set([bars[0], bars.at(-1)])].map((bar) => dateName(bar?.date ?? "")).join(" – ");
  const drawn = { ...report, route: { ...report.route, chart: route.chart } };
  const title = `${measure.name} by ${unit}`;
  return (
    <figure class="card chart">
      <div class="title-row">
        <h2>{title}</h2>
        <span class="spacer" />
        {offered.length > 1 && (
          <nav class="choices" aria-label="What the chart shows">
            {offered.map(({ id }, i) => (
              <a key={id} href={queryString({ ...route, chart: i ? id : undefined })} aria-current={id === measure.id}>
                {capitalised(id)}
              </a>
            ))}
          </nav>
        )}
      </div>
      <p class="facts readout">
        <span>
          {pointed ? dateName(pointed.date) : `${span} in ${report.zone}${filled ? "" : `, without empty ${unit}s`}`}
        </span>
        {pointed && (isEmpty(pointed.total) ? <span>no calls</span> : <Tokens bill={pointed.total} />)}
      </p>
      <div class="plot">
        <div
          class="scale"
          role="img"
          aria-label={`${title}. The highest is ${highest}, ${unit === "day" ? "on" : "in"} ${dateName(peak.date)}.`}
        >
          {[top, top / 2, 0].map((mark) => (
            <span key={mark}>{mark && measure.write(mark)}</span>
          ))}
        </div>
        <nav
          class="bars"
          aria-label={`Conversations of each ${unit}`}
          onKeyDown={moveByArrow("ArrowLeft", "ArrowRight")}
          onPointerLeave={(event) => event.pointerType === "mouse" && point(undefined)}
        >
          {bars.map(({ date, models: used, total }) =>
            used.length === 0 ? (
              <div key={date} onPointerEnter={() => point(date)} />
            ) : (
              <a
                key={date}
                data-day={date}
                href={behind(drawn, [unit], { [unit]: date })}
                aria-label={`${dateName(date)}: ${phrase(total)}`}
                tabIndex={date === peak.date ? 0 : -1}
                onPointerEnter={() => point(date)}
                onFocus={() => point(date)}
                onBlur={() => point(undefined)}
              >
                {series.map(({ models }, i) => {
                  const value = share(used, models);
                  return value > 0 && <i key={i} class={`series-${i}`} style={{ height: percent(value / top) }} />;
                })}
                {measure === cost && isShort(total) && <i class="short">+</i>}
              </a>
            ),
          )}
        </nav>
        <div class="axis">
          {bars.map(({ date }, i) => {
            const tick = (bars.length - 1 - i) / tickEvery;
            return (
              <span key={date}>
                {Number.isInteger(tick) && (
                  <time class={tick % 2 ? "wide" : undefined}>
                    {unit === "day" ? dateName(date).replace(/ \d{4}$/, "") : dateName(date)}
                  </time>
                )}
              </span>
            );
          })}
        </div>
      </div>
      <ul class="legend">
        {series.map(
          ({ name, models }, i) =>
            share(uses, models) > 0 && (
              <li key={i} class="cut">
                <i class={`series-${i}`} />
                {name}
              </li>
            ),
        )}
        {measure === cost && isShort(total) && (
          <li>
            <i class="short">+</i>a lower bound
          </li>
        )}
      </ul>
    </figure>
  );
}
