import { useState } from "preact/hooks";
import { getJSON } from "../api/client";
import type { Tools } from "../api/types";
import { useLoad } from "../app/hooks";
import { queryString, senderFilters } from "../app/route";
import { type Filtering, TextField } from "../parts/Fields";

/** Suggests the tools of the newest selected calls, once it has had the focus. */
export function ToolField({ route, set }: Filtering) {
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
