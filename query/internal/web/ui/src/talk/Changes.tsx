import { useEffect, useRef } from "preact/hooks";
import type { Change, ChangedFile } from "../api/types";
import { isReturning } from "../app/memory";
import { queryString } from "../app/route";
import { useReading } from "../conversation/reading";
import { Diff, DiffStat } from "../parts/Diff";
import { Fold } from "../parts/Fold";
import { count, number, sum } from "../text/format";
import { dateTime } from "../text/time";

/** More files than this start folded. */
const openFiles = 10;

/** The last three come only from a call without a record, in a history. */
export const operations = new Map([
  ["create", "created"],
  ["modify", "modified"],
  ["delete", "deleted"],
  ["type_change", "type changed"],
  ["write", "written"],
  ["move", "moved"],
  ["unknown", "named"],
]);

const undiffed = new Map([
  ["available", "No line changed."],
  ["binary", "A binary file has no diff."],
  ["too_large", "The file was too large for a diff."],
]);

const listed = (change: Change) => change.changes?.length ?? 0;
/** A record that was cut still counts the files that it no longer lists. */
const counted = (change: Change) => Math.max(listed(change), change.changed_files ?? 0);

/** One record for each call, though two capturers saw it: the one that knows of more files. */
function distinct(changes: Change[]): Change[] {
  const ascending = changes.toSorted((a, b) => counted(a) - counted(b) || listed(a) - listed(b));
  return [...new Map(ascending.map((change) => [change.id, change])).values()];
}

export const countChanged = (changes: Change[]) => sum(distinct(changes).map(counted));

/** The lines added and removed or, if a record was cut and they are not known, the files. */
export function ChangeStat({ changes }: { changes: Change[] }) {
  const records = distinct(changes);
  if (records.some((change) => counted(change) > listed(change))) {
    return <span class="tag">{count(countChanged(changes), "file")}</span>;
  }
  const files = records.flatMap((change) => change.changes ?? []);
  return <DiffStat added={sum(files.map((f) => f.additions ?? 0))} removed={sum(files.map((f) => f.deletions ?? 0))} />;
}

/** What a record's list of files does not say. */
function unlisted(change: Change): string {
  const [files, shown] = [counted(change), listed(change)];
  if (files > shown) {
    return `${count(files, "file")} changed. The sender cut this record, and it lists ${shown ? number(shown) : "none"}. `;
  }
  if (files > 0) return "";
  if (change.basis === "skipped_read_only") return "Not scanned, as the call only reads. ";
  return change.changed_files === 0 ? "No file changed. " : "Whether a file changed is not known. ";
}

export function Changes({ changes }: { changes: Change[] }) {
  const reveal = sum(changes.map(listed)) <= openFiles;
  const { route, step } = useReading();
  const holding = changes.filter(
    (change) => (change.step || undefined) === step?.id && change.changes?.some((file) => file.path === route.file),
  );
  const linked = holding.find(({ ref }) => `${ref.seq} ${ref.row}` === `${route.seq} ${route.row}`) ?? holding[0];
  return changes.map((change, i) => (
    <div key={i} class="change stack">
      {change.changes?.map((file, j) => (
        <File
          key={j}
          file={file}
          root={change.root?.path}
          reveal={reveal}
          linked={change === linked && file.path === route.file}
        />
      ))}
      <p class="sub">
        {unlisted(change)}
        Captured by {change.captured_by || "an unnamed source"}
        {!change.step && ` on ${dateTime(Date.parse(change.time) || 0)}`}
        {change.coverage === "partial" && ", which saw only part of the workspace"}.
        {!!change.gaps?.length && ` Gaps: ${change.gaps.join("; ")}.`}
      </p>
    </div>
  ));
}

const absolute = /^([/\\]|[a-z]:)/i;

/** A file that the link names is unfolded and brought into sight. */
function File({ file, root, reveal, linked }: { file: ChangedFile; root?: string; reveal: boolean; linked: boolean }) {
  const ref = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (!linked || isReturning()) return;
    // Its step scrolls first.
    const frame = requestAnimationFrame(() => ref.current?.scrollIntoView({ block: "nearest" }));
    return () => cancelAnimationFrame(frame);
  }, [linked]);
  const path = root && !absolute.test(file.path) ? `${root}/${file.path}` : file.path;
  const cut = file.diff === "available" && Boolean(file.additions || file.deletions);
  const summary = (
    <>
      <code class="path">{file.path}</code>
      <span class={file.operation === "delete" ? "tag bad" : "tag"}>
        {operations.get(file.operation) ?? file.operation}
      </span>
      {file.attribution === "shared" && <span class="tag">shared with another call</span>}
      <span class="spacer" />
      <DiffStat added={file.additions} removed={file.deletions} />
    </>
  );
  return (
    <div class="changed-file" ref={ref}>
      <Fold class="boxed flush" reveal={reveal || linked} summary={summary}>
        {file.hunks?.length ? (
          <Diff hunks={file.hunks} />
        ) : (
          <p class="absent">{cut ? "The diff was left out." : (undiffed.get(file.diff) ?? "No diff was captured.")}</p>
        )}
      </Fold>
      <a
        class="quiet history-link"
        href={queryString({ page: "history", path })}
        aria-label={`History of ${file.path}`}
      >
        History
      </a>
    </div>
  );
}
