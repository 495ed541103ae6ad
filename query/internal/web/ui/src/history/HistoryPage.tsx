import { useLayoutEffect, useRef } from "preact/hooks";
import { getJSON } from "../api/client";
import type { History } from "../api/types";
import { useFreshStart, useLoad, useTitle } from "../app/hooks";
import { useRenewal } from "../app/polling";
import { navigate, type Params, queryString, type Route, senderFilters } from "../app/route";
import { Choice, typedWords, Within } from "../parts/Fields";
import { Fold } from "../parts/Fold";
import { Hint } from "../parts/Hint";
import { Icon } from "../parts/Icon";
import { Pager } from "../parts/Pager";
import { SenderFields } from "../parts/SenderFields";
import { Notice, Pending } from "../parts/Status";
import { Unsent } from "../parts/Unsent";
import { CallFields } from "../search/CallFields";
import { HitGroups } from "../search/HitList";
import { operations } from "../talk/Changes";
import { count } from "../text/format";
import { ChangeRow } from "./ChangeRow";

export function HistoryPage({ route }: { route: Route }) {
  const { conversation, operation, tool, failed, from, to, cursor } = route;
  const filters = { ...senderFilters(route), conversation, operation, tool, failed, from, to };
  const path = route.path?.trim();
  const here = { page: "history", path, ...filters };
  const found = useLoad(
    async (signal) => (path ? getJSON<History>("history", { path, ...filters, cursor }, signal) : undefined),
    [queryString(here), cursor],
  );
  useRenewal(found);
  useTitle(path ? `History of ${path}` : "History");
  const main = useFreshStart(queryString({ ...here, cursor }));
  const set = (change: Params) => navigate(queryString({ ...here, ...typedWords(), ...change }), "replace");
  const enter = (entered: string) =>
    entered === path && !cursor ? found.reload() : navigate(queryString({ ...here, path: entered }));
  const unfiltered = Object.values(filters).some(Boolean) && queryString({ page: "history", path });
  const page = found.current;
  return (
    <main class="list-page search-page history-page" tabIndex={-1} ref={main}>
      <h1>A file's history</h1>
      <search class="filters">
        <PathBox path={path} enter={enter} />
        <SenderFields route={filters} set={set} />
        <Choice
          label="Operation"
          name="operation"
          value={operation}
          options={[...operations.keys()]}
          onChange={(operation) => set({ operation })}
        />
        <CallFields route={filters} set={set} unfiltered={unfiltered} />
        <Within route={here} />
      </search>
      {path && <Pending of={found} />}
      {page && <Unsent name="path" asked={path} />}
      {page?.behind && (
        <Notice icon="clock">
          The index is behind, so the newest changes may be missing.{" "}
          <button type="button" class="inline" onClick={found.reload}>
            Look again
          </button>
        </Notice>
      )}
      {(!path || page?.changes.length === 0) && (
        <div class="card nothing stack tight" role="status">
          <h2>{path ? "No change is known" : "See who changed or deleted a file, and why"}</h2>
          <Hint text={page?.hint} />
          {!path && <p class="muted">Give a whole path, its last names, or a directory.</p>}
          {path && unfiltered && <a href={unfiltered}>Look without the filters</a>}
          {path && <a href={queryString({ page: "search", q: path })}>Search for it instead</a>}
        </div>
      )}
      {!!page?.changes.length && (
        <>
          <HitGroups hits={page.changes} busy={found.loading} row={(change) => <ChangeRow change={change} />} />
          <Pager holds={count(page.changes.length, "change")} params={here} cursor={cursor} next={page.next_cursor} />
        </>
      )}
      {page?.problems && (
        <Fold
          class="history-gaps"
          summary={<span class="sub">Changes may be missing: some calls could not be listed</span>}
        >
          {page.problems.map((problem) => (
            <p key={problem} class="sub">
              {problem}.
            </p>
          ))}
        </Fold>
      )}
      {page && <p class="sub history-note">{page.note}</p>}
    </main>
  );
}

function PathBox({ path = "", enter }: { path?: string; enter: (path: string) => void }) {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (!field.current) return;
    field.current.value = path;
    if (!path) field.current.focus({ preventScroll: true });
  }, [path]);
  const submit = (event: Event) => {
    event.preventDefault();
    enter(field.current?.value.trim() ?? "");
  };
  return (
    <form class="search-box" onSubmit={submit}>
      <Icon name="file" />
      <input
        ref={field}
        type="search"
        name="path"
        aria-label="A file or a directory"
        placeholder="config.yaml, var/uploads"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
      />
      <button type="submit" class="button primary">
        Show
      </button>
    </form>
  );
}
