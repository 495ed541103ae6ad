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

const names = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

export const dayName = (date: string) => (isDay(date) ? names.format(Date.parse(date)) : date);
