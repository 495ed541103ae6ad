// All that a link must carry lives in the query string, so that the server has
// one page to serve and any id survives a proxy.
import { useEffect, useState } from "preact/hooks";
import { followHistory } from "./memory";

export type Params = Record<string, string | number | string[] | undefined>;
export type Route = Record<string, string | undefined>;

/** A relative URL of the page. Empty parameters are left out, and a list repeats its name. */
export function queryString(params: Params): string {
  const pairs = Object.entries(params).filter(([, value]) => value !== undefined && value !== "");
  return `?${new URLSearchParams(pairs.flatMap(([name, values]) => [values].flat().map((value) => [name, String(value)])))}`;
}

/** The filters by who sent a conversation and for what, which every list takes. */
export const senderFilters = ({ service, instance, person, team, project }: Route) => ({
  service,
  instance,
  person,
  team,
  project,
});

export function integer(param: string | undefined): number | undefined {
  return param !== undefined && /^-?\d{1,15}$/.test(param) ? Number(param) : undefined;
}

/** Milliseconds as a parameter. With fewer than 13 digits, they could be read as seconds or as a date. */
export const timeParam = (ms: number) => String(Math.max(0, ms)).padStart(13, "0");

/** Pushing the address that is open goes there again, and adds nothing to the history. */
export function navigate(href: string, how: "push" | "replace" = "push") {
  const url = new URL(href === "?" ? location.pathname : href, location.href);
  const same = url.href === location.href;
  if (same && how === "replace") return;
  if (how === "push" && !same) history.pushState(null, "", url);
  else history.replaceState(history.state, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Follows the page's own links without a reload, unless a new tab is asked for. */
function follow(event: MouseEvent) {
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  const href = event.target instanceof Element && event.target.closest('a[href^="?"]')?.getAttribute("href");
  if (!href) return;
  event.preventDefault();
  navigate(href);
}

export const currentRoute = (): Route => Object.fromEntries(new URLSearchParams(location.search));

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => {
    const listening = new AbortController();
    const moved = () => {
      followHistory();
      setRoute(currentRoute());
    };
    followHistory();
    addEventListener("popstate", moved, listening);
    addEventListener("click", follow, listening);
    return () => listening.abort();
  }, []);
  return route;
}
