import { useEffect, useState } from "preact/hooks";
import { rowsOf, type Source, storedRound } from "../api/source";
import type { Row } from "../api/types";
import { type Loaded, useLoad } from "../app/hooks";
import { usePolling } from "../app/polling";

const missing = (rows: Row[]) => rows.reduce((sum, row) => sum + (row.missing_rounds ?? 0), 0);

/** What has landed since a source was opened, going by the conversation's list rows. */
function newsOf(source: Source, rows: Row[]): string | undefined {
  if (storedRound(rows) > source.round) return `A new round has landed (round ${storedRound(rows)}).`;
  return missing(rows) < missing(source.senders) ? "A missing round has landed." : undefined;
}

/**
 * Says that there is more to read, and changes nothing under the reader until asked.
 * What is no longer there to read is another matter, and goes at once.
 */
export function NewRound({ source, opened: { loading, reload } }: { source: Source; opened: Loaded<Source> }) {
  // The source brings its own rows, so only a reload asks.
  const [askedOf, setAskedOf] = useState<Source>();
  const polled = useLoad(async (signal) => (askedOf === source ? rowsOf(source.address, signal) : undefined), [source]);
  const rows = polled.current ?? source.senders;
  const news = newsOf(source, rows);
  const poll = () => {
    setAskedOf(source);
    polled.reload();
  };
  usePolling(loading || polled.loading ? undefined : poll, news ?? source);
  useEffect(() => {
    if (rows.length < source.senders.length || storedRound(rows) < storedRound(source.senders)) reload();
  }, [rows]);
  return (
    <div role="status">
      {news && (
        <div class="new-round">
          {news}
          <button type="button" class="button primary" onClick={reload}>
            Refresh
          </button>
        </div>
      )}
    </div>
  );
}
