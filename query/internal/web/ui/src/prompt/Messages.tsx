import { useMemo, useRef, useState } from "preact/hooks";
import { useReading } from "../conversation/reading";
import { Icon } from "../parts/Icon";
import { number, sum } from "../text/format";
import { MessageFold, openMessages } from "./Blocks";
import { type Match, matches, mostMatches, patternOf, useMatches } from "./find";
import type { Message } from "./message";
import { messageTexts } from "./shown";

/** The match with a number, given how many each message has. */
function matchAt(counts: number[], nth: number): Match | undefined {
  for (const [place, n] of counts.entries()) {
    if (nth < n) return { place, nth };
    nth -= n;
  }
  return undefined;
}

/** Folded text is beyond the browser's own find, so the messages have one of their own. */
export function Messages({ messages }: { messages: Message[] }) {
  const { mark } = useReading().route;
  const [{ sought, moves }, setFind] = useState({ sought: "", moves: 0 });
  const pattern = useMemo(() => patternOf(sought), [sought]);
  const searched = !!(pattern || mark);
  const texts = useMemo(() => (searched ? messages.map(messageTexts) : []), [messages, searched]);
  const counts = useMemo(
    () => (pattern ? texts.map((own) => [...matches(own, pattern)].length) : []),
    [texts, pattern],
  );
  const total = sum(counts);
  const nth = ((moves % total) + total) % total;
  const current = useMemo(() => matchAt(counts, nth), [counts, moves]);
  const list = useRef<HTMLDivElement>(null);
  useMatches(list, pattern, current);

  const move = (by: number) => setFind({ sought, moves: moves + by });
  const listed = [...messages.entries()].filter(([i, message]) => !pattern || counts[i] || message.missing);
  const reveal = (i: number) => {
    if (pattern) return i === current?.place ? current : listed.length <= openMessages && pattern;
    return i === messages.length - 1 || (!!mark && texts[i]?.some((text) => text.includes(mark)));
  };
  const assembled = messages.some((message) => message.from);
  return (
    <>
      {messages.length > 1 && (
        <div class="find">
          <input
            type="search"
            aria-label="Find in the messages"
            placeholder="Find in the messages"
            value={sought}
            onInput={(event) => setFind({ sought: event.currentTarget.value, moves: 0 })}
            onKeyDown={(event) => event.key === "Enter" && !event.isComposing && move(event.shiftKey ? -1 : 1)}
          />
          <span class="sub" role="status">
            {total > 0 && `${number(nth + 1)} of ${number(total)}${counts.includes(mostMatches) ? "+" : ""}`}
            {pattern && total === 0 && "No match"}
          </span>
          {total > 0 &&
            [-1, 1].map((by) => (
              <button
                key={by}
                type="button"
                class={by < 0 ? "quiet up" : "quiet down"}
                aria-label={by < 0 ? "Previous match" : "Next match"}
                onClick={() => move(by)}
              >
                <Icon name="chevron" />
              </button>
            ))}
        </div>
      )}
      <div ref={list} class="stack tight">
        {listed.map(([i, message], n) => (
          <div key={i} data-place={i}>
            {assembled && (n === 0 || !message.from !== !listed[n - 1]?.[1].from) && (
              <p class="origin sub">{message.from ? "From the calls before" : "Sent in this request"}</p>
            )}
            <MessageFold message={message} place={i} reveal={reveal(i)} />
          </div>
        ))}
      </div>
      {pattern && total === 0 && <p class="absent">No message has this text.</p>}
    </>
  );
}
