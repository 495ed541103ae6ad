const plain = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const amounts = (roundingMode: "halfExpand" | "trunc") => {
  const cents = new Intl.NumberFormat("en", { roundingMode, minimumFractionDigits: 2, maximumFractionDigits: 2 });
  const small = new Intl.NumberFormat("en", { roundingMode, minimumSignificantDigits: 2, maximumSignificantDigits: 2 });
  return (n: number) => (n > 0 && n < 0.095 ? small : cents).format(n);
};
const whole = new Intl.NumberFormat("en", { roundingMode: "halfEven", maximumFractionDigits: 0, useGrouping: false });
const fine = new Intl.NumberFormat("en", { maximumSignificantDigits: 4 });

/** An amount in no currency. However small, it is never rounded to zero. */
export const money = amounts("halfExpand");
/** The same for a lower bound, which is never rounded up. */
export const moneyAtLeast = amounts("trunc");
export const credits = (n: number) => (Math.abs(n) < 10 ? fine : plain).format(n);
export const number = (n: number) => plain.format(n);
export const compact = (n: number) => short.format(n);
export const count = (n: number, noun: string) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const percent = (share: number) => `${(share * 100).toFixed(3)}%`;
export const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);

/** Bytes in binary units, rounded as the command-line tool rounds them. */
export function size(bytes: number): string {
  if (bytes < 1024) return count(bytes, "byte");
  const power = Math.min(3, Math.floor(Math.log2(bytes) / 10));
  const tenths = Math.round((10 * bytes) / 1024 ** power) / 10;
  const rounded = tenths < 10 ? tenths.toFixed(1) : whole.format(tenths);
  return `${rounded} ${"KMG"[power - 1]}iB`;
}

export const byteLength = (text: string) => new TextEncoder().encode(text).length;

/** The start of a text as one line, for a row that the style sheet cuts to fit. */
export const oneLine = (text: string) => text.slice(0, 400).replace(/\s+/g, " ").trim();
