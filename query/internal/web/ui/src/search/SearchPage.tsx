import { getJSON } from "../api/client";
import type { Hits } from "../api/types";
import { useFreshStart, useLoad, useTitle } from "../app/hooks";
import { useRenewal } from "../app/polling";
import { navigate, type Params, queryString, type Route, senderFilters } from "../app/route";
import { Choice, typedWords, Within } from "../parts/Fields";
import { Hint } from "../parts/Hint";
import { Pager } from "../parts/Pager";
import { SenderFields } from "../parts/SenderFields";
import { Notice, Pending } from "../parts/Status";
import { Unsent } from "../parts/Unsent";
import { capitalised, count } from "../text/format";
import { CallFields } from "./CallFields";
import { HitList, kinds } from "./HitList";
import { SearchBox } from "./SearchBox";

export function SearchPage({ route }: { route: Route }) {
  const { conversation, kind, tool, failed, from, to, cursor } = route;
  const filters = { ...senderFilters(route), conversation, kind, tool, failed, from, to };
  const q = route.q?.trim();
  const here = { page: "search", q, ...filters };
  const filtered = Object.values(filters).some(Boolean);
  // The link that narrows a search to a conversation only prepares it.
  const asked = Boolean(q || kind || tool || failed || (filtered && !conversation) || from || to);
  const found = useLoad(
    async (signal) => (asked ? getJSON<Hits>("search", { q, ...filters, cursor }, signal) : undefined),
    [queryString(here), cursor],
  );
  useRenewal(found);
  useTitle(q ? `Search for ${q}` : "Search");
  const main = useFreshStart(queryString({ ...here, cursor }));
  const set = (change: Params) => navigate(queryString({ ...here, ...typedWords(), ...change }), "replace");
  const unfiltered = filtered && queryString({ page: "search", q });
  const page = found.current;
  return (
    <main class="list-page search-page" tabIndex={-1} ref={main}>
      <h1>Search</h1>
      <search class="filters">
        <SearchBox again={found.reload} label="A path, a command, an error" words={q} filters={filters} />
        <SenderFields route={filters} set={set} />
        <Choice label="Kind" name="kind" value={kind} options={[...kinds.keys()]} onChange={(kind) => set({ kind })} />
        <CallFields route={filters} set={set} unfiltered={unfiltered} />
        <Within route={here} />
      </search>
      {asked && <Pending of={found} />}
      {page && <Unsent name="q" asked={q} />}
      {page?.behind && (
        <Notice icon="clock">
          The index is behind, so the newest records may be missing.{" "}
          <button type="button" class="inline" onClick={found.reload}>
            Search again
          </button>
        </Notice>
      )}
      {page?.problems?.map((problem) => (
        <Notice key={problem} icon="alert">
          Not searched: {problem}.
        </Notice>
      ))}
      {(!asked || page?.hits.length === 0) && (
        <div class="card nothing stack tight" role="status">
          <h2>{asked ? "No record matches" : "Search what agents read, thought, ran and changed"}</h2>
          <Hint text={page?.hint} />
          <p class="muted">
            A record must hold every word, or its beginning. Quotes ask for exactly those words. Case and accents do not
            matter, and filters alone are a search too.
          </p>
          {page?.not_searched && <p class="muted">{capitalised(page.not_searched)}.</p>}
          {q && unfiltered && <a href={unfiltered}>Search without the filters</a>}
        </div>
      )}
      {!!page?.hits.length && (
        <>
          <HitList hits={page.hits} q={q} busy={found.loading} />
          <Pager holds={count(page.hits.length, "hit")} params={here} cursor={cursor} next={page.next_cursor} />
        </>
      )}
    </main>
  );
}
