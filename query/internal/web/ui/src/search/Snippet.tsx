import { Fragment } from "preact";
import type { Excerpt } from "../api/types";
import { Marked } from "../parts/Marked";
import { byteLength } from "../text/format";

/** The server keeps 80 bytes before the matches and 160 after, less up to three for a whole character. */
const [cutBefore, cutAfter] = [77, 157];

export function Snippet({ of: { snippet, matches }, prose }: { of: Excerpt; prose?: boolean }) {
  // Without a match, the snippet is a text's beginning, and as long as both margins.
  const end = matches.at(-1)?.end ?? 0;
  return (
    <span class={prose ? "snippet" : "snippet code"}>
      {byteLength(snippet.slice(0, matches[0]?.start ?? 0)) >= cutBefore && "…"}
      {matches.map(({ start, end }, i) => (
        <Fragment key={start}>
          <Marked text={snippet.slice(matches[i - 1]?.end ?? 0, start)} />
          <mark>{snippet.slice(start, end)}</mark>
        </Fragment>
      ))}
      <Marked text={snippet.slice(end)} />
      {byteLength(snippet.slice(end)) >= cutAfter + (end ? 0 : cutBefore) && "…"}
    </span>
  );
}
