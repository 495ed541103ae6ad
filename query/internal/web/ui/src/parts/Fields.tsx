// The filters that the list, search and usage share.
import type { Ref } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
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

/** The words that stand in the page's own form, entered or not. A change of filter applies them too. */
export function typedWords(): Params {
  const fields = document.querySelectorAll<HTMLInputElement>("main form input[name]");
  return Object.fromEntries([...fields].map(({ name, value }) => [name, value.trim()]));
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
    return ms !== undefined ? timeParam(ms + within) : undefined;
  };
  return (
    <>
      <DateField
        time="00:00"
        label={label}
        value={shown(route.from)}
        onChange={(from) => set({ from: instant(from) })}
      />
      <DateField
        time="23:59"
        label="Until"
        value={shown(route.to)}
        onChange={(to) => set({ to: instant(to, 59_999) })}
      />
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
        href={typeof title.current === "string" ? queryString({ service, instance, conversation }) : undefined}
      >
        {title.current || conversation}
      </a>
      <a class="quiet" href={queryString(wider)} aria-label="Include every conversation">
        <Icon name="close" />
      </a>
    </span>
  );
}

interface TextProps extends FieldProps<string> {
  hint: string;
  grow?: boolean;
  field?: Ref<HTMLInputElement>;
  /** The id of its suggestions. */
  list?: string;
  onFocus?: () => void;
}

/** Reports its text once typing pauses. */
export function TextField(props: TextProps) {
  const { value = "" } = props;
  const [text, setText] = useState(value);
  const report = useRef(props.onChange);
  report.current = props.onChange;
  // An effect that waited for the next paint would undo the keys pressed meanwhile.
  useLayoutEffect(() => {
    if (value !== text.trim()) setText(value);
  }, [value]);
  useLayoutEffect(() => {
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
        list={props.list}
        onFocus={props.onFocus}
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

/** Why what is typed in a date's fields is no filter, if it is not. */
function flawOf(day: HTMLInputElement, hour: HTMLInputElement | null): string | undefined {
  // A year that is being typed passes through 0002 and 0202.
  if (day.validity.badInput || day.value.startsWith("0")) return "Not applied: finish the date";
  if (!day.validity.valid) return "Not applied: out of range";
  if (hour?.validity.badInput) return day.value ? "The whole day: finish the time" : "Not applied: add a date";
  return hour?.value && !day.value ? "Not applied: add a date" : undefined;
}

/** A day, as YYYY-MM-DD. With a time, it is YYYY-MM-DDThh:mm, and a day alone stands for that time of it. */
export function DateField({ label, value = "", time, onChange }: FieldProps<string> & { time?: string }) {
  const [day, hour] = [useRef<HTMLInputElement>(null), useRef<HTMLInputElement>(null)];
  const [flaw, setFlaw] = useState<string>();
  const check = () => setFlaw(day.current ? flawOf(day.current, hour.current) : undefined);
  const typed = () => {
    if (!day.current?.value || !day.current.validity.valid) return "";
    return time ? `${day.current.value}T${hour.current?.value || time}` : day.current.value;
  };
  useLayoutEffect(() => {
    // Writing to a field while it is being typed in would wipe its unfinished parts.
    if (!day.current || value === typed() || (!typed() && day.current === document.activeElement)) return;
    day.current.value = value.slice(0, 10);
    if (hour.current) hour.current.value = value.slice(11);
    check();
  }, [value]);
  const change = () => {
    onChange(typed());
    check();
  };
  const id = useId();
  const name = label.toLowerCase();
  // An unfinished value raises no event of its own.
  const shared = { onChange: change, onKeyUp: check, onBlur: check, "aria-describedby": `${id}-flaw` };
  return (
    <div class={time ? "field date timed" : "field date"}>
      <span>
        <label for={id}>{label}</label>{" "}
        <span id={`${id}-flaw`} class="flaw" role="status">
          {flaw}
        </span>
      </span>
      <div class={value ? undefined : "unset"}>
        <input ref={day} id={id} name={name} type="date" min="1970-01-01" max="9999-12-30" {...shared} />
        {time && <input ref={hour} name={`${name} time`} type="time" aria-label={`${label}, time`} {...shared} />}
      </div>
    </div>
  );
}
