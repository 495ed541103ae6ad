import type { Bill } from "../api/types";
import { isEmpty, tokensIn } from "../api/usage";
import { compact, count, credits, money, moneyAtLeast, number } from "../text/format";

export const modelName = (model = "") => model || "unnamed model";

const either = new Intl.ListFormat("en", { type: "disjunction" });

/** What a bill's cost lacks, in sentences. */
export function omissions({ unpriced, missing_rates = {}, unknown }: Bill): string[] {
  const priceless = unpriced.filter((model) => !Object.hasOwn(missing_rates, model));
  return [
    priceless.length > 0 && `No price is set for ${priceless.map(modelName).join(", ")}.`,
    ...Object.entries(missing_rates).map(
      ([model, rates]) => `The price of ${modelName(model)} has no ${either.format(rates)} rate.`,
    ),
    unknown > 0 && `The output of ${count(unknown, "unfinished call")} is unknown.`,
  ].filter((sentence) => sentence !== false);
}

/** A bill's exact figures, for a tooltip. */
export function detail(bill: Bill): string {
  return [
    `Tokens: ${number(bill.in)} in, ${number(bill.cache_read)} cache read, ${number(bill.cache_write)} cache write, ${number(bill.out)} out.`,
    bill.credits && `Credits: ${Number(bill.credits.toPrecision(10))}.`,
    bill.cost !== null &&
      `Estimated cost: ${bill.lower_bound ? "at least " : ""}${Number(bill.cost.toPrecision(10))}, in the currency of the prices file.`,
    ...omissions(bill),
  ]
    .filter(Boolean)
    .join("\n");
}

/** The cost as a figure, with a plus if it is a lower bound. What has no price is never 0. */
export function costOf({ cost, unpriced, lower_bound }: Bill): string {
  if (cost === null) return unpriced.length > 0 ? "no price" : "–";
  return lower_bound ? `${moneyAtLeast(cost)}+` : money(cost);
}

/** Whether any tokens were reported. Some runtimes give only credits, and some calls nothing. */
export const hasTokens = (bill: Bill) => bill.calls > 0 || tokensIn(bill) > 0;

/** The usage and the estimated cost of one or more model calls, as a phrase. */
export function phrase(bill: Bill): string {
  if (!hasTokens(bill) && !bill.credits) return isEmpty(bill) ? "no calls" : "usage unknown";
  const output = bill.calls > 0 ? `${compact(bill.out)} out` : "output unknown";
  return [
    hasTokens(bill) && `${compact(tokensIn(bill))} ${tokensIn(bill) === 1 ? "token" : "tokens"} in, ${output}`,
    bill.credits && `${credits(bill.credits)} credits`,
    bill.cost !== null ? `est. cost ${costOf(bill)}` : bill.unpriced.length > 0 && costOf(bill),
    bill.unknown > 0 && bill.calls > 0 && `${count(bill.unknown, "call")} unknown`,
  ]
    .filter(Boolean)
    .join(" · ");
}

export function Tokens({ bill, suffix }: { bill?: Bill; suffix?: string }) {
  if (!bill || isEmpty(bill)) return null;
  return (
    <span class="tokens" title={detail(bill)}>
      {phrase(bill)}
      {suffix && ` (${suffix})`}
    </span>
  );
}
