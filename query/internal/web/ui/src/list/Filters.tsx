import { useRef } from "preact/hooks";
import { useShortcut } from "../app/hooks";
import { navigate, type Params, queryString, type Route } from "../app/route";
import { Choice, TextField, TimeFields } from "../parts/Fields";
import { SenderFields } from "../parts/SenderFields";

export function Filters({ filters }: { filters: Route }) {
  const field = useRef<HTMLInputElement>(null);
  useShortcut("/", () => field.current?.focus());
  const set = (change: Params) => navigate(queryString({ ...filters, ...change }), "replace");
  return (
    <search class="filters">
      <TextField
        grow
        field={field}
        label="Title"
        hint="Filter by title or id"
        value={filters.title}
        onChange={(title) => set({ title })}
      />
      <SenderFields route={filters} set={set} />
      <Choice
        label="Stage"
        name="stage"
        value={filters.stage}
        options={["hot", "cold"]}
        onChange={(stage) => set({ stage })}
      />
      <div class="time-filters">
        <TimeFields label="Active from" route={filters} set={set} />
        {Object.values(filters).some(Boolean) && (
          <a class="quiet" href="?">
            Clear filters
          </a>
        )}
      </div>
    </search>
  );
}
