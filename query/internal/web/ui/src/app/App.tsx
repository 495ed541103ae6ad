import { useErrorBoundary, useLayoutEffect, useState } from "preact/hooks";
import { getJSON } from "../api/client";
import type { Me } from "../api/types";
import { ConversationPage } from "../conversation/ConversationPage";
import { HistoryPage } from "../history/HistoryPage";
import { ListPage } from "../list/ListPage";
import { PendingPage } from "../parts/Status";
import { SearchPage } from "../search/SearchPage";
import { SecretsPage } from "../secrets/SecretsPage";
import { UsagePage } from "../usage/UsagePage";
import { Caller, useMe } from "./Caller";
import { useLoad } from "./hooks";
import { applyTheme } from "./preferences";
import { navigate, queryString, type Route, useRoute } from "./route";
import { SignInPage } from "./SignInPage";
import { useRefusal } from "./session";
import { TopBar } from "./TopBar";
import { hasTypedTimes, readTimes } from "./times";
import { UsageOnly } from "./UsageOnly";

export function App() {
  const route = useRoute();
  const refusal = useRefusal();
  // Nothing else is asked for until the server has said what the reader may do, since it logs each refusal.
  const caller = useLoad((signal) => getJSON<Me>("me", {}, signal), []);
  const me = caller.value;
  // The form for another token covers the page, until the route changes.
  const [askingAt, setAskingAt] = useState<Route>();
  const [, setChanges] = useState(0);
  useLayoutEffect(applyTheme);

  const content = () => {
    if (refusal) return <SignInPage me={me} refusal={refusal} />;
    if (askingAt === route) return <SignInPage me={me} cancel={() => setAskingAt(undefined)} />;
    if (!me) return <PendingPage of={caller} />;
    return (
      <Caller me={me} askForToken={() => setAskingAt(route)}>
        <Opening route={route} />
      </Caller>
    );
  };
  return (
    <>
      <TopBar route={route} me={me} refusal={refusal} redraw={() => setChanges((n) => n + 1)} />
      {content()}
    </>
  );
}

/** Reads the typed times of the link that opened the page, before anything is filtered by them. */
function Opening({ route }: { route: Route }) {
  const [opened] = useState(route);
  const typed = route === opened && hasTypedTimes(route);
  const reading = useLoad(
    async (signal) => typed && navigate(queryString(await readTimes(route, signal)), "replace"),
    [typed],
  );
  return typed ? <PendingPage of={reading} /> : <Page route={route} />;
}

function Page({ route }: { route: Route }) {
  const me = useMe();
  const [error, retry] = useErrorBoundary();
  // A page that failed must not stand in the way of the next.
  useLayoutEffect(() => error && retry(), [route]);
  if (error) return <PendingPage of={{ error, reload: retry }} />;
  if (route.page === "usage") return <UsagePage route={route} />;
  if (!me.can_read) return <UsageOnly route={route} />;
  if (route.page === "search") return <SearchPage route={route} />;
  if (route.page === "history") return <HistoryPage route={route} />;
  if (route.page === "secrets") return <SecretsPage route={route} />;
  const { service, instance, conversation } = route;
  if (!service || !conversation) return <ListPage route={route} />;
  const address = { service, instance, conversation };
  return <ConversationPage key={queryString(address)} address={address} route={route} />;
}
