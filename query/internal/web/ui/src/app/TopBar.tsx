import { useState } from "preact/hooks";
import type { Problem } from "../api/client";
import { token } from "../api/token";
import type { Me } from "../api/types";
import { Icon, type IconName } from "../parts/Icon";
import { focusMain } from "../parts/reach";
import { Failure } from "../parts/Status";
import { SearchBox } from "../search/SearchBox";
import { zoneName } from "../text/time";
import { isDark, showsUTC, toggleTheme, toggleZone } from "./preferences";
import { queryString, type Route } from "./route";
import { dropToken, signOut } from "./session";

const sections = [
  ["Conversations", undefined],
  ["Search", "search"],
  ["History", "history"],
  ["Usage", "usage"],
  ["Secrets", "secrets"],
];

interface Props {
  route: Route;
  me?: Me;
  refusal?: Problem;
  /** Called when a preference has changed. */
  redraw: () => void;
}

export function TopBar({ route, me: admitted, refusal, redraw }: Props) {
  const me = refusal ? undefined : admitted;
  const section = sections.find(([, page]) => page === route.page)?.[1];
  const offered = me ? sections.filter(([, page]) => me.can_read || page === "usage") : [];
  const signedIn = me?.signed_in ? me.name : refusal?.document?.signed_in;
  const [failure, setFailure] = useState<Error>();
  const leave = () =>
    signOut().catch((cause) => setFailure(new Error(`You are still signed in. ${cause.message}`, { cause })));
  const change = (act: () => void) => () => {
    act();
    redraw();
  };
  return (
    <>
      <header class="top-bar">
        <button type="button" class="skip button" onClick={focusMain}>
          Skip to content
        </button>
        <a class="brand" href="?" aria-label="Parley: first page">
          <img src="assets/icon.svg" alt="" width="22" height="22" />
          <span>Parley</span>
        </a>
        <nav aria-label="Sections">
          {offered.map(([name, page]) => (
            <a key={name} href={queryString({ page })} aria-current={page === section}>
              {name}
            </a>
          ))}
        </nav>
        <span class="spacer" />
        {me?.can_read && section !== "search" && <SearchBox label="Search all conversations" />}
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
        {signedIn && <Account icon="person" name={signedIn} scope={me?.scope} action="Sign out" act={leave} />}
        {!signedIn && me && token() && (
          <Account icon="key" name={me.name} scope={me.scope} action="Forget token" act={dropToken} />
        )}
      </header>
      {failure && <Failure error={failure} retry={leave} />}
    </>
  );
}

function Account(props: { icon: IconName; name: string; scope?: string; action: string; act: () => void }) {
  return (
    <div class="account">
      <Icon name={props.icon} />
      <span class="cut" title={props.scope ?? props.name}>
        {props.name}
      </span>
      <button type="button" class="quiet" onClick={props.act}>
        {props.action}
      </button>
    </div>
  );
}
