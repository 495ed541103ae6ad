import { AnotherToken, useMe } from "../app/Caller";
import { capitalised } from "../text/format";

/**
 * Parts the server's hint from the sentence on the reader's scope that ends it. That sentence
 * begins as the caller's scope does, and may go on otherwise, since usage can reach further.
 */
function split(text: string, scope = ""): [word: string, limit?: string] {
  const subject = scope.match(/^.*? can /)?.[0];
  const at = subject ? text.lastIndexOf(subject) : -1;
  return at < 0 ? [text] : [text.slice(0, at).replace(/;? $/, ""), text.slice(at)];
}

/** The server's word on why nothing was found. */
export function Hint({ text = "" }: { text?: string }) {
  const [word, limit] = split(text, useMe().scope);
  return (
    <>
      {word && <p class="hint">{capitalised(word)}</p>}
      {limit && (
        <p class="scope">
          Your scope may be why: {limit}. <AnotherToken />
        </p>
      )}
    </>
  );
}
