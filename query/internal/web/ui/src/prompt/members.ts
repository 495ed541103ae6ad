import { isObject, type JSONObject, pretty } from "../text/json";

/** An object that is being read. Whatever nobody takes from it is left over, and so cannot get lost. */
export class Members {
  readonly #left: Map<string, unknown>;

  constructor(object: JSONObject) {
    this.#left = new Map(Object.entries(object));
  }

  /** Takes the first of these members that has a value, or one that fits. */
  take(keys: string[], fits = (value: unknown): boolean => value !== null): unknown {
    const key = keys.find((key) => this.#left.has(key) && fits(this.#left.get(key)));
    if (key === undefined) return undefined;
    const value = this.#left.get(key);
    this.#left.delete(key);
    return value;
  }

  text = (...keys: string[]) => this.take(keys, (value) => typeof value === "string") as string | undefined;
  list = (...keys: string[]) => this.take(keys, Array.isArray) as unknown[] | undefined;
  object = (...keys: string[]) => this.take(keys, isObject) as JSONObject | undefined;

  /** Takes a member if it has one of these values. */
  is = (key: string, ...values: unknown[]) => this.take([key], (value) => values.includes(value)) !== undefined;

  /** Adds an object's members. One whose name is in use gets the name of its place in front. */
  add(members: JSONObject | undefined, place: string): this {
    for (let [key, value] of Object.entries(members ?? {})) {
      while (this.#left.has(key)) key = `${place}.${key}`;
      this.#left.set(key, value);
    }
    return this;
  }

  /** Takes the first of these objects apart, and adds its members. */
  unwrap(...keys: string[]): boolean {
    const key = keys.find((key) => isObject(this.#left.get(key)));
    if (key) this.add(this.object(key), key);
    return key !== undefined;
  }

  get left(): JSONObject {
    return Object.fromEntries(this.#left);
  }

  /** What is left over, to spread into a block or a message. */
  get more(): { more?: JSONObject } {
    return this.#left.size > 0 ? { more: this.left } : {};
  }
}

/** Each row repeats its path, so what lies under a longer one stays JSON. */
const longestPath = 120;

/** Each innermost value of a JSON value as text, with its path. A string is decoded, however deep it is. */
export function rows(value: unknown): [path: string, text: string][] {
  const found: [string, string][] = [];
  const visit = (v: unknown, path: string) => {
    const inner = Array.isArray(v) || isObject(v) ? Object.entries(v) : [];
    if (inner.length === 0 || path.length > longestPath) found.push([path, v === "" ? '""' : pretty(v)]);
    else for (const [key, member] of inner) visit(member, Array.isArray(v) ? `${path}[${key}]` : dotted(path, key));
  };
  visit(value, "");
  return found;
}

const dotted = (path: string, key: string) => (path ? `${path}.${key}` : key);

const isCacheMarker = ([key, value]: [string, unknown]) =>
  /(^|\.)cache_control$/.test(key) && isObject(value) && value.type === "ephemeral";

/** A value to compare with others: its members in order of name, and without cache markers. */
export function comparable(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(comparable);
  if (!isObject(value)) return value;
  const members = Object.entries(value).filter((member) => !isCacheMarker(member));
  return Object.fromEntries(members.sort(([a], [b]) => (a < b ? -1 : 1)).map(([key, v]) => [key, comparable(v)]));
}

export const keyOf = (value: unknown) => JSON.stringify(comparable(value));
