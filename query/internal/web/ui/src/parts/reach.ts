// What keyboards and screen readers need of the layout.
import { useEffect, useState } from "preact/hooks";

/** A ref for a box that may scroll. While it does, Tab stops at it, so that the arrow keys can scroll it. */
export function scrollBox(box: HTMLElement | null) {
  if (!box) return;
  const observer = new ResizeObserver(() => {
    if (box.scrollHeight > box.clientHeight || box.scrollWidth > box.clientWidth) box.tabIndex = 0;
    else box.removeAttribute("tabindex");
  });
  observer.observe(box);
  return () => observer.disconnect();
}

/** The role of a pane beside the talk. A narrow screen shows it alone, as the main content. */
export function usePaneRole() {
  const [narrow] = useState(() => matchMedia("(width < 900px)"));
  const [alone, setAlone] = useState(narrow.matches);
  useEffect(() => {
    narrow.onchange = () => setAlone(narrow.matches);
    return () => (narrow.onchange = null);
  }, []);
  return alone ? "main" : "complementary";
}

export function focusMain() {
  for (const main of document.querySelectorAll<HTMLElement>("main, [role=main]")) main.focus(); // A hidden one refuses.
}
