// The filters that the list, search and usage share.
import type { Ref } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { titleOf } from "../api/source";
import { useMe } from "../app/Caller";
import { useLoad } from "../app/hooks";
import { integer, type Params, queryString, type Route, timeParam } from "../app/route";
import { fromWallClock, wallClock } from "../text/time";
import { Icon } from "./Icon";

export interface Filtering {
  route: Route;
  set: (change: Params) => void;
}

interface FieldProps<T> {
  label: string;
  value?: T;
  onChange: (value?: T) => void;
}

const recent = [
  ["Last hour", 1],
  ["24 hours", 24],
  ["7 days", 7 * 24],
] as const;

export function TimeFields({ label, route, set }: Filtering & { label: string }) {
  const shown = (param?: string) => {
    const ms = integer(param);
    return ms === undefined ? undefined : wallClock(ms).slice(0, 16);
  };
  const instant = (value = "", within = 0) => {
    const ms = fromWallClock(value);
    return ms !== undefined && ms > 0 ? timeParam(ms + within) : undefined;
  };
  return (
    <>
      <DateField timed label={label} value={shown(route.from)} onChange={(from) => set({ from: instant(from) })} />
      <DateField timed label="Until" value={shown(route.to)} onChange={(to) => set({ to: instant(to, 59_999) })} />
      {recent.map(([name, hours]) => (
        <button
          key={name}
          type="button"
          class="quiet"
          onClick={() => set({ from: Date.now() - hours * 3_600_000, to: undefined })}
        >
          {name}
        </button>
      ))}
    </>
  );
}

/** Names the one conversation that a page is narrowed to, and offers the way out. */
export function Within({ route }: { route: Route }) {
  const { service, instance, conversation } = route;
  const me = useMe();
  const title = useLoad(
    async (signal) => me.can_read && conversation && titleOf({ service, instance, conversation }, signal),
    [service, instance, conversation],
  );
  if (!conversation) return null;
  const wider = { ...route, service: undefined, instance: undefined, conversation: undefined, cursor: undefined };
  return (
    <span class="within">
      Only in
      <a
        class="cut"
        href={typeof title.value === "string" ? queryString({ service, instance, conversation }) : undefined}
      >
        {title.value || conversation}
      </a>
      <a class="quiet" href={queryString(wider)} aria-label="Include every conversation">
        <Icon name="close" />
      </a>
    </span>
  );
}

/** Reports its text once typing pauses. */
export function TextField(props: FieldProps<string> & { hint: string; grow?: boolean; field?: Ref<HTMLInputElement> }) {
  const { value = "" } = props;
  const [text, setText] = useState(value);
  const report = useRef(props.onChange);
  report.current = props.onChange;
  useEffect(() => setText(value), [value]);
  useEffect(() => {
    const timer = text === value ? undefined : setTimeout(() => report.current(text), 250);
    return () => clearTimeout(timer);
  }, [text, value]);
  return (
    <label class={props.grow ? "field grow" : "field"}>
      {props.label}
      <input
        ref={props.field}
        type="search"
        name={props.label.toLowerCase()}
        placeholder={props.hint}
        value={text}
        onInput={(e) => setText(e.currentTarget.value)}
      />
    </label>
  );
}

export function Choice(props: FieldProps<string> & { name: string; options: string[]; none?: string }) {
  const options = new Set([...props.options, props.value].filter(Boolean));
  return (
    <label class="field">
      {props.label}
      <select name={props.name} value={props.value ?? ""} onChange={(e) => props.onChange(e.currentTarget.value)}>
        <option value="">{props.none ?? "All"}</option>
        {[...options].map((option) => (
          <option key={option} value={option}>
            {option}
          </option>
        ))}
      </select>
    </label>
  );
}

export function DateField({ label, value = "", timed, onChange }: FieldProps<string> & { timed?: boolean }) {
  const field = useRef<HTMLInputElement>(null);
  // Writing to the field while it is being typed in would wipe its unfinished parts.
  useEffect(() => {
    if (field.current && field.current !== document.activeElement) field.current.value = value;
  }, [value]);
  return (
    <label class="field">
      {label}
      <input
        ref={field}
        name={label.toLowerCase()}
        class={value ? undefined : "unset"}
        type={timed ? "datetime-local" : "date"}
        max={timed ? "9999-12-31T23:59" : "9999-12-30"}
        onChange={(e) => onChange(e.currentTarget.value)}
      />
    </label>
  );
}
