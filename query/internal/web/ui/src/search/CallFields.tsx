import { useState } from "preact/hooks";
import { getJSON } from "../api/client";
import type { Tools } from "../api/types";
import { useLoad } from "../app/hooks";
import { queryString, senderFilters } from "../app/route";
import { type Filtering, TextField, TimeFields } from "../parts/Fields";

/** The filters by tool, outcome and time, which search and history share. */
export function CallFields({ route, set, unfiltered }: Filtering & { unfiltered: string | false }) {
  const failed = route.failed === "true";
  return (
    <>
      <ToolField route={route} set={set} />
      <label class="check">
        <input type="checkbox" name="failed" checked={failed} onChange={() => set({ failed: failed ? "" : "true" })} />
        Failed only
      </label>
      <div class="time-filters">
        <TimeFields label="From" route={route} set={set} />
        {unfiltered && (
          <a class="quiet" href={unfiltered}>
            Clear filters
          </a>
        )}
      </div>
    </>
  );
}

/** Suggests the tools of the newest selected calls, once it has had the focus. */
function ToolField({ route, set }: Filtering) {
  const [wanted, setWanted] = useState(false);
  const selection = { ...senderFilters(route), conversation: route.conversation };
  const known = useLoad(
    async (signal) => (wanted ? getJSON<Tools>("tools", selection, signal) : undefined),
    [wanted, queryString(selection)],
  );
  return (
    <>
      <TextField
        label="Tool"
        hint="Any"
        list="tools"
        value={route.tool}
        onFocus={() => setWanted(true)}
        onChange={(tool) => set({ tool: tool?.trim() })}
      />
      <datalist id="tools">
        {known.current?.tools.map((tool) => (
          <option key={tool} value={tool} />
        ))}
      </datalist>
    </>
  );
}
