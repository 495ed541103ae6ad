// Days are written YYYY-MM-DD, which sorts as text.

const day = 24 * 60 * 60_000;

export function isDay(text: string | undefined): text is string {
  return text !== undefined && /^[1-9]\d{3}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));
}

export const addDays = (from: string, days: number) => new Date(Date.parse(from) + days * day).toJSON().slice(0, 10);

export const daysBetween = (from: string, to: string) => (Date.parse(to) - Date.parse(from)) / day;

/** The day of an instant in a zone. Throws if the browser does not know the zone. */
export function dayAt(ms: number, timeZone: string): string {
  // Swedish dates are written as days are here.
  return new Date(ms).toLocaleDateString("sv", { timeZone });
}

/** The month before a day's, written YYYY-MM. */
export const monthBefore = (date: string) => addDays(`${date.slice(0, 7)}-01`, -1).slice(0, 7);

const isMonth = (text: string) => isDay(`${text}-01`);

/** The first and the last day of a range, if it has them. */
export interface Days {
  from?: string;
  to?: string;
}

/** The days of a day, or of a month written YYYY-MM. */
export function daysOf(date: string): Days {
  if (isDay(date)) return { from: date, to: date };
  if (!isMonth(date)) throw new Error(`${date} is neither a day such as 2026-03-10 nor a month such as 2026-03.`);
  const next = addDays(`${date}-01`, 31);
  return { from: `${date}-01`, to: addDays(next, -Number(next.slice(8))) };
}

export const overlap = (a: Days, b: Days): Days => ({
  from: [a.from, b.from].filter(Boolean).sort().at(-1),
  to: [a.to, b.to].filter(Boolean).sort()[0],
});

const days = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
const months = new Intl.DateTimeFormat("en-GB", { month: "short", year: "numeric", timeZone: "UTC" });

/** The name of a day or a month. */
export function dateName(date: string): string {
  return isDay(date) ? days.format(Date.parse(date)) : isMonth(date) ? months.format(Date.parse(date)) : date;
}

export function rangeName({ from, to }: Days, zone: string): string {
  const [first, last] = [from, to].map((date) => date && dateName(date));
  if (first && last) return `${first === last ? first : `${first} – ${last}`} in ${zone}`;
  return `${first ? `${first} and later` : last ? `${last} and earlier` : "all time"} in ${zone}`;
}
