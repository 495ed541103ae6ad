import { useRef } from "preact/hooks";
import { isTool, type Tree } from "../api/tree";
import { integer, type Route } from "../app/route";
import { tabOf, useLostFocus } from "../conversation/moving";
import { Report } from "../conversation/Report";
import { useReading } from "../conversation/reading";
import { CallsByCost } from "../cost/CallsByCost";
import { TalkCost } from "../cost/StepCost";
import { scopeOf } from "../cost/scope";
import { CopyLink } from "../parts/Actions";
import { Notice } from "../parts/Status";
import { Tabs } from "../parts/Tabs";
import { count, number } from "../text/format";
import { clockBeside, dateTime, duration, span } from "../text/time";
import { lostFiles } from "./absence";
import { Changes, countChanged } from "./Changes";
import { gist, stepName, talkName } from "./names";
import { Timeline } from "./Timeline";
import { Transcript } from "./Transcript";
import { TalkDay, When } from "./When";

const begins = ({ root }: Tree) => root.from ?? root.at;

export function TalkView({ tree }: { tree: Tree }) {
  const { source, route, link } = useReading();
  const lost = lostFiles(source.outline, tree.root.ref?.seq);
  const here = { talk: tree.root.id, offset: tree.page.offset || undefined };
  const view = ["timeline", "changes", "cost"].find((name) => name === route.view);
  const costing = view === "cost";
  const tab = (name: string, to: typeof view, count?: number) => ({
    name,
    count,
    href: link({ ...here, view: to }),
    current: view === to,
  });
  // Going to a time draws the transcript afresh, which opens its step and brings it into sight again.
  const timed = useRef<Route>(undefined);
  if (route.at) timed.current = route;
  return (
    <article class="talk">
      <Heading tree={tree} />
      <div class="tab-row">
        <Tabs
          label="Views of the talk"
          tabs={[
            tab("Transcript", undefined),
            tab("Timeline", "timeline"),
            tab("Changes", "changes", tree.partial ? undefined : countChanged(tree.changes) || (lost ? undefined : 0)),
            tab("Cost", "cost"),
          ]}
        />
        <CopyLink href={link({ ...here, view, ...(costing && scopeOf(route)) })} />
      </div>
      <Untimed />
      {costing ? <CallsByCost talk={tree.root.id} /> : <Pages tree={tree} />}
      <TalkDay.Provider value={begins(tree)}>
        {view === undefined && <Transcript key={timed.current} tree={tree} within={[]} />}
        {view === "timeline" && <Timeline tree={tree} />}
        {view === "changes" && <TalkChanges tree={tree} lost={lost} />}
      </TalkDay.Provider>
      <PastTheEnd />
      {!costing && <Pages tree={tree} />}
      <Neighbours tree={tree} />
    </article>
  );
}

function Heading({ tree }: { tree: Tree }) {
  const { source, link } = useReading();
  const { root, index } = tree;
  const origin = root.child ? source.stream(root.stream)?.opened_by[0] : undefined;
  return (
    <>
      <header class="title-row">
        <h2 {...useLostFocus<HTMLHeadingElement>()}>
          {index < 0
            ? "Outside any talk"
            : `Talk ${number(index + 1)} of ${number(Math.max(index + 1, source.outline.page.total))}`}
        </h2>
        <span class="cut muted">{talkName(root, source)}</span>
        <span class="spacer" />
        <Report address={source.address} talk={{ id: root.id, name: index < 0 ? "steps" : `talk-${index + 1}` }} />
      </header>
      <p class="facts">
        <span>{span(begins(tree), root.to ?? 0)}</span>
        {!!root.from && <span>{duration((root.to ?? root.from) - root.from)}</span>}
        {!!root.tools && <span>{count(root.tools, "tool call")}</span>}
        <TalkCost tree={tree} />
        {origin && <a href={link({ step: origin.step })}>Go to the step that started this subagent</a>}
      </p>
    </>
  );
}

/** Says which steps going to a time could not consider. It stays in sight above the step that was found. */
function Untimed() {
  const { source, route, step } = useReading();
  const at = integer(route.at);
  const lost = lostFiles(source.outline, step?.ref?.seq);
  if (at === undefined || (step && !lost)) return null;
  return (
    <div class="pinned">
      <Notice icon="alert">
        {lost && `${lost}, and such a file's steps have no time. `}
        {step ? `One of them may be nearer to ${dateTime(at)}.` : "No step has a time to go to."}
      </Notice>
    </div>
  );
}

function PastTheEnd() {
  const { route, step } = useReading();
  const at = integer(route.at);
  if (at === undefined || !step || step.at >= at) return null;
  return <Notice icon="clock">No step is as late as {dateTime(at)}. The last one is selected.</Notice>;
}

function Pages({ tree }: { tree: Tree }) {
  const { route, link } = useReading();
  const { root, page, steps } = tree;
  if (page.offset === 0 && page.next === null) return null;
  const times = steps.map((step) => step.at).filter(Boolean);
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const to = (offset: number) => link({ talk: root.id, view: route.view, offset });
  return (
    <nav class="pager notice" aria-label="Parts of the talk">
      This talk is long. Part {Math.floor(page.offset / page.limit) + 1} of {Math.ceil(page.total / page.limit)}
      {times.length > 0 && ` covers ${clockBeside(first, 0)} to ${clockBeside(last, first)}`}.
      <span class="spacer" />
      {page.offset > 0 && (
        <a class="button" href={to(Math.max(0, page.offset - page.limit))}>
          Earlier
        </a>
      )}
      {page.next !== null && (
        <a class="button" href={to(page.next)}>
          Later
        </a>
      )}
    </nav>
  );
}

function TalkChanges({ tree, lost }: { tree: Tree; lost: string }) {
  const { source, link, stepLink } = useReading();
  const steps = tree.steps.filter((step) => isTool(step) && countChanged(tree.changesOf(step)) > 0);
  const subagents = tree.steps.flatMap((step) => source.startedBy(step)).filter((stream) => stream.talk);
  return (
    <>
      {lost && (
        <Notice icon="alert">
          {lost}, so whether this talk changed anything{steps.length > 0 && " else"} is not known.
        </Notice>
      )}
      {tree.partial ? (
        <Notice>
          {steps.length === 0
            ? `No change ${lost ? "is known" : "was recorded"} in this part.`
            : "These are the changes of this part only."}{" "}
          The talk's other parts may have {steps.length === 0 ? "some" : "more"}.
        </Notice>
      ) : (
        steps.length === 0 &&
        !lost && <Notice>No change to the workspace was recorded for the steps of this talk.</Notice>
      )}
      {steps.map((step) => (
        <section key={step.id} class="stack">
          <a class="step-line" href={stepLink(step)}>
            <When at={step.at} />
            <b>{stepName(step)}</b>
            <code class="cut">{gist(step)}</code>
          </a>
          <Changes changes={tree.changesOf(step)} />
        </section>
      ))}
      {subagents.map((stream, i) => (
        <Notice key={i} icon="agent">
          Any changes by the subagent{" "}
          <a href={link({ talk: stream.talk, view: "changes" })}>{stream.label || stream.name}</a> are in its own talk.
        </Notice>
      ))}
    </>
  );
}

/** The talks before and after this one in its own stream. */
function Neighbours({ tree: { root, index } }: { tree: Tree }) {
  const { source, talks, route, link } = useReading();
  if (talks[index]?.id !== root.id) return null;
  const before = talks.findLast((talk, i) => i < index && talk.stream === root.stream);
  const after = talks.find((talk, i) => i > index && talk.stream === root.stream);
  return (
    <nav class="neighbours" aria-label="Neighbouring talks">
      {[before, after].map(
        (talk) =>
          talk && (
            <a key={talk.id} rel={talk === before ? "prev" : "next"} href={link({ talk: talk.id, ...tabOf(route) })}>
              <span class="sub">{talk === before ? "Previous talk" : "Next talk"}</span>
              <span class="cut">{talkName(talk, source)}</span>
            </a>
          ),
      )}
    </nav>
  );
}
