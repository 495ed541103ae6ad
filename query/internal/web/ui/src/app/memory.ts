// The reader's place: what is unfolded, where the panes stand and what has the focus. A browser keeps
// only the window's scroll, so Back and Refresh put the rest back as the content arrives.

const panes = "main, .talk-list, .prompt-body";
/** How long after the last change the page counts as whole. */
const settling = 1500;
const keptPlaces = 50;

interface Place {
  open: Map<string, boolean>;
  scroll: Map<string, number>;
  /** The last step in sight. Its point nearest the window's middle is a share of the way down it, and at y. */
  anchor?: { name: string; share: number; y: number };
  focus?: string;
}

/** The elements that have a state, by names that they get again when they are drawn anew. */
function named(): Map<string, HTMLElement> {
  const all = new Map<string, HTMLElement>();
  const uses = new Map<string, number>();
  for (const element of document.querySelectorAll<HTMLElement>(`a, button, input, select, [data-step], ${panes}`)) {
    const step = element.closest<HTMLElement>("[data-step]");
    const own = element.getAttribute("href") ?? element.getAttribute("name") ?? element.className;
    const kind = element === step ? [] : [element.parentElement?.className, element.tagName, own];
    const name = [step?.dataset.step, ...kind].join(" ");
    uses.set(name, (uses.get(name) ?? 0) + 1);
    all.set(`${name} ${uses.get(name)}`, element);
  }
  return all;
}

function present(): Place {
  const place: Place = { open: new Map(), scroll: new Map() };
  for (const [name, element] of named()) {
    if (element.ariaExpanded) place.open.set(name, element.ariaExpanded === "true");
    if (element.matches(panes)) place.scroll.set(name, element.scrollTop);
    if (element === document.activeElement) place.focus = name;
    if (element.dataset.step) {
      const { top, bottom, height } = element.getBoundingClientRect();
      const y = Math.min(bottom, Math.max(top, innerHeight / 2));
      if (bottom > 0 && top < innerHeight) place.anchor = { name, share: (y - top) / height, y };
    }
  }
  return place;
}

const isBusy = () => !!document.querySelector("main[aria-busy=true]");

function apply(place: Place) {
  // What is on screen is still that of the place before.
  if (isBusy()) return;
  for (const [name, element] of named()) {
    if (element.ariaExpanded && place.open.get(name) === (element.ariaExpanded === "false")) element.click();
    const scroll = place.scroll.get(name);
    if (scroll !== undefined) element.scrollTop = scroll;
    if (name === place.anchor?.name) {
      const { top, height } = element.getBoundingClientRect();
      element.closest("main")?.scrollBy(0, top + place.anchor.share * height - place.anchor.y);
    }
    if (name === place.focus) element.focus({ preventScroll: true });
  }
}

let returning: AbortController | undefined;

/** Whether the reader is being put back in a place, so that nothing else should scroll, focus or navigate. */
export const isReturning = () => returning?.signal.aborted === false;

/** Applies a place after each change of the page, until the page is whole or the reader acts. */
function returnTo(place: Place | undefined) {
  returning?.abort();
  if (!place) return;
  const run = new AbortController();
  returning = run;
  let [frame, timer, applying] = [0, 0, false];
  const changed = () => {
    cancelAnimationFrame(frame);
    clearTimeout(timer);
    frame = requestAnimationFrame(() => {
      applying = true;
      apply(place);
      applying = false;
      if (!document.querySelector(".loading, [aria-busy=true]")) timer = window.setTimeout(() => run.abort(), settling);
    });
  };
  const changes = new MutationObserver(changed);
  changes.observe(document.body, { subtree: true, childList: true, attributeFilter: ["aria-busy", "aria-expanded"] });
  for (const act of ["pointerdown", "click", "wheel", "keydown", "change"]) {
    addEventListener(act, () => applying || run.abort(), { capture: true, passive: true, signal: run.signal });
  }
  run.signal.onabort = () => {
    changes.disconnect();
    cancelAnimationFrame(frame);
  };
}

/** Keeps what is being read where it is on screen, through the change that is about to be drawn. */
export function holdPlace() {
  const { open, anchor, ...place } = present();
  const focus = document.activeElement?.closest("main, section, header") ? place.focus : anchor?.name;
  returnTo({ ...place, anchor, focus, open: new Map([...open].filter(([, isOpen]) => isOpen)) });
}

/** By entry of the history. They stay in memory, since a browser writes an entry's own state to disk. */
const places = new Map<number, Place>();
let entry = 0;

/** Call it when the address has changed, while the page of the last one is still on screen. */
export function followHistory() {
  if (history.state?.entry === entry) return returning?.abort();
  if (entry && !isBusy() && !isReturning()) {
    places.delete(entry);
    places.set(entry, present());
  }
  for (const old of [...places.keys()].slice(0, -keptPlaces)) places.delete(old);
  entry = history.state?.entry ?? Math.random();
  history.replaceState({ ...history.state, entry }, "");
  returnTo(places.get(entry));
}
