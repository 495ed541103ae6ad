import { useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { forgetToken, refusedEvent, token } from "../api/token";
import { ConversationPage } from "../conversation/ConversationPage";
import { ListPage } from "../list/ListPage";
import { Icon } from "../parts/Icon";
import { Failure, Pending } from "../parts/Status";
import { SearchBox } from "../search/SearchBox";
import { SearchPage } from "../search/SearchPage";
import { SecretsPage } from "../secrets/SecretsPage";
import { zoneName } from "../text/time";
import { UsagePage } from "../usage/UsagePage";
import { Caller } from "./Caller";
import { useLoad } from "./hooks";
import { applyTheme, isDark, showsUTC, toggleTheme, toggleZone } from "./preferences";
import { navigate, queryString, type Route, useRoute } from "./route";
import { TokenPage } from "./TokenPage";
import { hasTypedTimes, readTimes } from "./times";

const sections = [
  ["Conversations", undefined],
  ["Search", "search"],
  ["Usage", "usage"],
  ["Secrets", "secrets"],
];

export function App() {
  const route = useRoute();
  const section = sections.find(([, page]) => page === route.page)?.[1];
  const [refusal, setRefusal] = useState<string>();
  const [, setChanges] = useState(0);
  const change = (act: () => void) => () => {
    act();
    setChanges((n) => n + 1);
  };
  useLayoutEffect(applyTheme);
  useLayoutEffect(() => {
    const listener = (event: Event) => setRefusal((event as CustomEvent<string>).detail);
    addEventListener(refusedEvent, listener);
    return () => removeEventListener(refusedEvent, listener);
  }, []);

  return (
    <>
      <header class="top-bar">
        <button type="button" class="skip button" onClick={() => document.querySelector("main")?.focus()}>
          Skip to content
        </button>
        <a class="brand" href="?" aria-label="Parley: conversations">
          <img src="assets/icon.svg" alt="" width="22" height="22" />
          <span>Parley</span>
        </a>
        <nav aria-label="Sections">
          {sections.map(([name, page]) => (
            <a key={name} href={queryString({ page })} aria-current={page === section}>
              {name}
            </a>
          ))}
        </nav>
        <span class="spacer" />
        {section !== "search" && refusal === undefined && <SearchBox label="Search all conversations" />}
        <button
          type="button"
          class="quiet"
          title={showsUTC() ? "Show local times" : "Show times in UTC"}
          onClick={change(toggleZone)}
        >
          <Icon name="clock" />
          {zoneName()}
        </button>
        <button type="button" class="quiet" aria-label="Switch between light and dark" onClick={change(toggleTheme)}>
          <Icon name={isDark() ? "sun" : "moon"} />
        </button>
        {token() && refusal === undefined && (
          <button type="button" class="quiet" onClick={signOut}>
            Forget token
          </button>
        )}
      </header>
      {refusal === undefined ? (
        <Caller>
          <Opening route={route} />
        </Caller>
      ) : (
        <TokenPage refusal={refusal} onSaved={() => setRefusal(undefined)} />
      )}
    </>
  );
}

/** Reloads, so that nothing read with the token stays in memory. */
function signOut() {
  forgetToken();
  location.reload();
}

/** Reads the typed times of the link that opened the page, before anything is filtered by them. */
function Opening({ route }: { route: Route }) {
  const [opened] = useState(route);
  const typed = route === opened && hasTypedTimes(route);
  const reading = useLoad(
    async (signal) => typed && navigate(queryString(await readTimes(route, signal)), "replace"),
    [typed],
  );
  if (!typed) return <Page route={route} />;
  return (
    <main class="list-page">
      <Pending of={reading} />
    </main>
  );
}

function Page({ route }: { route: Route }) {
  const [error, retry] = useErrorBoundary();
  // A page that failed must not stand in the way of the next.
  useLayoutEffect(() => error && retry(), [route]);
  if (error) return <Failure error={error} retry={retry} />;
  if (route.page === "search") return <SearchPage route={route} />;
  if (route.page === "usage") return <UsagePage route={route} />;
  if (route.page === "secrets") return <SecretsPage route={route} />;
  const { service, instance, conversation } = route;
  if (!service || !conversation) return <ListPage route={route} />;
  const address = { service, instance, conversation };
  return <ConversationPage key={queryString(address)} address={address} route={route} />;
}
