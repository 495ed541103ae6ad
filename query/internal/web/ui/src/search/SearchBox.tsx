import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useShortcut } from "../app/hooks";
import { navigate, type Params, queryString } from "../app/route";
import { Icon } from "../parts/Icon";

interface Props {
  label: string;
  /** What narrows the search. */
  filters?: Params;
  words?: string;
  /** Given on the search page, whose box takes the focus. Called when the same words are entered again. */
  again?: () => void;
}

export function SearchBox({ label, filters, words = "", again }: Props) {
  const field = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState(words);
  const search = (q?: string) => navigate(queryString({ page: "search", q, ...filters }));
  // A narrow top bar has no room for the box.
  useShortcut("s", () => (field.current?.checkVisibility() ? field.current.select() : search()));
  useLayoutEffect(() => {
    if (field.current) field.current.value = words;
    setTyped(words);
  }, [words]);
  useLayoutEffect(() => again && field.current?.focus({ preventScroll: true }), []);
  const submit = (event: Event) => {
    event.preventDefault();
    const entered = field.current?.value.trim();
    if (entered === words) again?.();
    search(entered);
  };
  return (
    <form class="search-box" onSubmit={submit}>
      <Icon name="search" />
      <input
        ref={field}
        type="search"
        name="q"
        aria-label={label}
        aria-keyshortcuts="s"
        placeholder={label}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        onInput={(event) => setTyped(event.currentTarget.value.trim())}
      />
      <kbd>s</kbd>
      {again && typed && typed !== words && (
        <button type="submit" class="button primary">
          Search
        </button>
      )}
    </form>
  );
}
