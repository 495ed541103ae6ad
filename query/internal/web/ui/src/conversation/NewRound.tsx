import { useEffect, useState } from "preact/hooks";
import { rowsOf, type Source, storedRound } from "../api/source";

const pollInterval = 5000;

function useStoredRound(source: Source): number {
  const [latest, setLatest] = useState(0);
  useEffect(() => {
    const polling = new AbortController();
    const poll = async () => {
      // A poll that fails is made up for by the next.
      if (!document.hidden)
        await rowsOf(source.address, polling.signal)
          .then(storedRound)
          .then(setLatest, () => {});
      if (!polling.signal.aborted) timer = setTimeout(poll, pollInterval);
    };
    let timer = setTimeout(poll, pollInterval);
    return () => {
      polling.abort();
      clearTimeout(timer);
    };
  }, [source]);
  return latest;
}

/** Says that there is more to read, and changes nothing under the reader until asked. */
export function NewRound({ source, reload }: { source: Source; reload: () => void }) {
  const latest = useStoredRound(source);
  return (
    <div role="status">
      {latest > source.round && (
        <div class="new-round">
          A new round has landed (round {latest}).
          <button type="button" class="button primary" onClick={reload}>
            Refresh
          </button>
        </div>
      )}
    </div>
  );
}
