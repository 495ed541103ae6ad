import { showsUTC } from "../app/preferences";

const minute = 60_000;
const hour = 60 * minute;
const day = 24 * hour;

/** The reader's wall clock at an instant, as YYYY-MM-DDThh:mm:ss. */
export function wallClock(ms: number): string {
  const offset = showsUTC() ? 0 : new Date(ms).getTimezoneOffset() * minute;
  return new Date(ms - offset).toJSON()?.slice(0, 19) ?? "";
}

/** The instant that a datetime-local field names, in the reader's zone. */
export function fromWallClock(value: string): number | undefined {
  const ms = Date.parse(showsUTC() ? `${value}Z` : value);
  return value && !Number.isNaN(ms) ? ms : undefined;
}

export function zoneName(): string {
  if (showsUTC()) return "UTC";
  const parts = new Intl.DateTimeFormat("en", { timeZoneName: "short" }).formatToParts();
  return parts.find((part) => part.type === "timeZoneName")?.value ?? "Local";
}

export const clock = (ms: number) => (ms ? wallClock(ms).slice(11) : "");

const dates = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

export function date(ms: number): string {
  const wall = Date.parse(`${wallClock(ms)}Z`);
  return ms && !Number.isNaN(wall) ? dates.format(wall) : "No date";
}

export const dateTime = (ms: number) => (ms ? `${date(ms)}, ${clock(ms).slice(0, 5)}` : "No time");

/** A time to the second. It has its date too, unless that is the day of `known`, which the reader can see. */
export function clockBeside(ms: number, known: number): string {
  return !ms || date(ms) === date(known) ? clock(ms) : `${date(ms)}, ${clock(ms)}`;
}

/** The date of a time, unless it is that of `known`. The year is left out if they share it. */
export function otherDay(ms: number, known: number): string {
  if (!ms || date(ms) === date(known)) return "";
  return date(ms).replace(` ${wallClock(known).slice(0, 4)}`, "");
}

export function span(from: number, to: number): string {
  if (!from || !to || dateTime(from) === dateTime(to)) return dateTime(from || to);
  return `${dateTime(from)} – ${date(from) === date(to) ? clock(to).slice(0, 5) : dateTime(to)}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < minute - 50) return `${(ms / 1000).toFixed(1)} s`;
  const whole = Math.round(ms / 1000) * 1000;
  const pair = (big: number, bigName: string, small: number, smallName: string) => {
    const rest = Math.floor((whole % big) / small);
    return `${Math.floor(whole / big)} ${bigName}${rest ? ` ${rest} ${smallName}` : ""}`;
  };
  if (whole < hour) return pair(minute, "min", 1000, "s");
  return whole < day ? pair(hour, "h", minute, "min") : pair(day, "d", hour, "h");
}

const relative = new Intl.RelativeTimeFormat("en");

export function ago(ms: number): string {
  const age = Date.now() - ms;
  if (Math.abs(age) < minute) return "just now";
  if (Math.abs(age) < hour) return relative.format(-Math.trunc(age / minute), "minute");
  if (Math.abs(age) < day) return relative.format(-Math.trunc(age / hour), "hour");
  return relative.format(-Math.trunc(age / day), "day");
}
