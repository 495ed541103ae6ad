import { useState } from "preact/hooks";
import { rowsOf, type Source, storedRound } from "../api/source";
import type { Row } from "../api/types";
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
export function NewRound({ source, reload }: { source: Source; reload: () => void }) {
  const [polled, setPolled] = useState<{ source: Source; news?: string }>();
  const news = polled?.source === source ? polled.news : undefined;
  const look = (rows: Row[]) => {
    if (rows.length < source.senders.length || storedRound(rows) < storedRound(source.senders)) reload();
    else setPolled({ source, news: newsOf(source, rows) });
  };
  // A poll that fails is made up for by the next.
  usePolling(() => rowsOf(source.address).then(look, () => {}), news ?? source);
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
