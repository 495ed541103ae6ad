import { useContext, useEffect, useLayoutEffect, useState } from "preact/hooks";
import { type Denial, deniedEvent } from "../api/client";
import { type Address, pathOf, Source } from "../api/source";
import { useLoad, useTitle } from "../app/hooks";
import { queryString, type Route } from "../app/route";
import { Cost } from "../cost/TalksByCost";
import { Icon } from "../parts/Icon";
import { MarkerHint } from "../parts/Marked";
import { Failure, Notice, Pending, PendingPage } from "../parts/Status";
import { PromptPanel } from "../prompt/PromptPanel";
import { lostFiles } from "../talk/absence";
import { Changes } from "../talk/Changes";
import { TalkView } from "../talk/TalkView";
import { capitalised, count } from "../text/format";
import { Gone, type Loss } from "./Gone";
import { Header } from "./Header";
import type { Place } from "./locate";
import { NewRound } from "./NewRound";
import { RecordView } from "./RecordView";
import { type Reading, ReadingContext, useReading } from "./reading";
import { Sidebar } from "./Sidebar";
import { usePlace } from "./usePlace";

interface Props {
  address: Address;
  route: Route;
}

/** Secrets are revealed for one conversation, until the reader masks them or leaves it. */
export function ConversationPage(props: Props) {
  const [revealing, setRevealing] = useState(false);
  // Revealing keeps what is open. Masking starts afresh, so that no state holds revealed text.
  const [maskings, setMaskings] = useState(0);
  // A reader may have the right to reveal only some of what they read.
  const [denial, setDenial] = useState<string>();
  const reveal = () => {
    setRevealing(true);
    setDenial(undefined);
  };
  const mask = (denied?: string) => {
    setRevealing(false);
    setDenial(denied);
    setMaskings(maskings + 1);
  };
  // Nothing that was read stays once the server no longer gives it.
  const [loss, setLoss] = useState<Loss>();
  const lose = (how: Loss) => {
    setRevealing(false);
    setLoss(how);
  };
  if (loss) return <Gone address={props.address} loss={loss} retry={() => setLoss(undefined)} />;
  return (
    <>
      <div role="status">
        {revealing && (
          <div class="revealing">
            <Icon name="eye" />
            <span>
              <b>Secrets are revealed</b> in this conversation and its downloads.
            </span>
            <button type="button" class="button" onClick={() => mask()}>
              Mask secrets
            </button>
          </div>
        )}
        {denial && <Notice icon="lock">{capitalised(denial)}.</Notice>}
      </div>
      <Conversation key={maskings} {...props} revealing={revealing} reveal={reveal} mask={mask} lose={lose} />
    </>
  );
}

interface Access {
  revealing: boolean;
  reveal: () => void;
  mask: (denied: string) => void;
  lose: (how: Loss) => void;
}

function Conversation({ address, route, revealing, reveal, mask, lose }: Props & Access) {
  const opened = useLoad((signal) => Source.open(address, revealing, signal), [], revealing);
  useLayoutEffect(() => {
    const listener = (event: Event) => {
      const { path, problem } = (event as CustomEvent<Denial>).detail;
      if (!path.startsWith(pathOf(address))) return;
      if (problem.status === 404) lose({ detail: problem.message, wasOpen: !!opened.value });
      else if (revealing) mask(problem.message);
    };
    addEventListener(deniedEvent, listener);
    return () => removeEventListener(deniedEvent, listener);
  });
  const hint = useContext(MarkerHint);
  // A browser keeps titles in its history.
  useTitle((!revealing && opened.value?.outline.summary.title) || address.conversation);
  if (!opened.value) return <PendingPage of={opened} />;
  return (
    <MarkerHint.Provider value={opened.value.revealed ? "" : hint}>
      <Header source={opened.value} route={route} reload={opened.reload} reveal={revealing ? undefined : reveal} />
      <Pending of={opened} />
      <NewRound source={opened.value} opened={opened} />
      <Panes source={opened.value} route={route} />
    </MarkerHint.Provider>
  );
}

/** The talks beyond the outline's first page are fetched once something needs them. */
function useTalks(source: Source, index: number) {
  const [wanted, setWanted] = useState(false);
  const needed = wanted || index >= source.outline.talks.length - 1;
  const loaded = useLoad(async () => (needed ? source.talks() : undefined), [source, needed]);
  useEffect(() => setWanted(needed), [needed]);
  return { ...loaded, talks: loaded.value ?? source.outline.talks, wantAll: () => setWanted(true) };
}

function Panes({ source, route: asked }: { source: Source; route: Route }) {
  const located = usePlace(source, asked);
  const { route = asked, place } = located.value ?? {};
  const { tree, selected, trail = [] } = place?.kind === "tree" ? place : {};
  const all = useTalks(source, tree?.index ?? -1);
  // On a narrow screen the list of talks covers the talk, until the route changes.
  const [listingAt, setListingAt] = useState<Route>();
  const listing = listingAt === asked;

  const link: Reading["link"] = (params) => queryString({ ...source.address, ...params });
  const stepLink: Reading["stepLink"] = (step, params) =>
    link({ talk: tree?.root.id, step: step.id, prompt: route.prompt, ...params });
  const call = route.prompt ? selected?.tree.callOf(selected.node) : undefined;
  return (
    <ReadingContext.Provider value={{ source, route, talks: all.talks, step: selected?.node, trail, link, stepLink }}>
      <div class="panes" data-front={call ? "prompt" : listing ? "list" : "talk"}>
        <button
          type="button"
          class="list-toggle quiet"
          aria-expanded={listing}
          onClick={() => setListingAt(listing ? undefined : asked)}
        >
          <Icon name={listing ? "close" : "list"} />
          {count(source.outline.page.total, "talk")}
        </button>
        <Sidebar current={tree?.root} wantAll={all.wantAll}>
          {all.error && <Failure error={all.error} retry={all.reload} />}
        </Sidebar>
        <main
          key={tree ? `${tree.root.id} ${tree.page.offset}` : place?.kind}
          class="reader"
          tabIndex={-1}
          aria-busy={located.loading}
        >
          {place && located.error && !located.current ? (
            <div class="pinned">
              <Failure error={located.error} retry={located.reload} lead="What you asked for did not open." />
            </div>
          ) : (
            (!place || located.error) && <Pending of={located} />
          )}
          {place && <Content place={place} />}
        </main>
        {call && selected && <PromptPanel key={call.id} tree={selected.tree} call={call} step={selected.node} />}
      </div>
    </ReadingContext.Provider>
  );
}

function Content({ place }: { place: Place }) {
  const { source } = useReading();
  const lost = lostFiles(source.outline);
  switch (place.kind) {
    case "tree":
      return <TalkView tree={place.tree} />;
    case "record":
      return (
        <RecordView
          key={queryString({ ...place.ref, session: place.session })}
          at={place.ref}
          session={place.session}
          talk={place.talk}
        />
      );
    case "changes":
      return (
        <>
          <h2>Changes outside any step</h2>
          <p class="muted">
            {lost
              ? `The workspace changed. ${lost}, so a tool call that cannot be read may account for it.`
              : "The workspace changed, and no tool call of this conversation accounts for it."}
          </p>
          <Changes changes={source.outline.workspace_changes} />
        </>
      );
    case "cost":
      return <Cost />;
    case "empty":
      return <Notice>This conversation has no talks or steps yet.</Notice>;
  }
}
