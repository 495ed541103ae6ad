export type JSONObject = Record<string, unknown>;

// JSON source text access, which TypeScript's library does not describe yet.
const source = JSON as { rawJSON?(text: string): unknown; isRawJSON?(value: unknown): boolean };

/** Parses JSON, or gives undefined. Numbers keep their spelling where the browser allows. */
export function parse(text: string): unknown {
  try {
    return JSON.parse(text, (_key, value, context?: { source: string }) =>
      typeof value === "number" && context && String(value) !== context.source
        ? source.rawJSON?.(context.source)
        : value,
    );
  } catch {
    return undefined;
  }
}

/** What the start of a JSON object or list holds. A string is kept as far as it goes, and no other value in part. */
export function parseStart(text: string): unknown {
  let [closers, beforeLast] = ["", ""];
  for (const { 0: token, 1: body, 2: quote, index } of text.matchAll(
    /("(?:[^"\\]|\\[^u]|\\u[0-9a-fA-F]{4})*)("?)|[{}[\],]/g,
  )) {
    if (body && !quote) return parse(`${text.slice(0, index)}${body}"${closers}`) ?? parse(beforeLast);
    if (token === ",") beforeLast = text.slice(0, index) + closers;
    else if (token === "{" || token === "[") closers = (token === "{" ? "}" : "]") + closers;
    else if (!body) closers = closers.slice(1);
  }
  return parse(text) ?? parse(beforeLast);
}

export function isObject(value: unknown): value is JSONObject {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !source.isRawJSON?.(value);
}

export const asObject = (value: unknown): JSONObject => (isObject(value) ? value : {});
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
export const asString = (value: unknown): string => (typeof value === "string" ? value : "");

/** A string as it is, anything else as indented JSON. */
export function pretty(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value, null, 2) ?? "");
}

export function without(object: JSONObject, keys: string[]): JSONObject {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}
