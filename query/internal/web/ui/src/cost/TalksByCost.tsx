import { atOnePrice } from "../api/prices";
import type { Source } from "../api/source";
import type { ViewNode } from "../api/types";
import { isEmpty, restOf, usageBy } from "../api/usage";
import { queryString, type Route } from "../app/route";
import { useReading } from "../conversation/reading";
import { Notice, Pending } from "../parts/Status";
import { talkName } from "../talk/names";
import { number } from "../text/format";
import { dateTime } from "../text/time";
import { type BillRow, BillTable } from "../usage/BillTable";
import { Assumptions, Doubts, Omissions } from "../usage/Caveats";
import { usePriced } from "../usage/hooks";
import { Tokens } from "../usage/Tokens";
import { CallsByCost } from "./CallsByCost";
import { isScoped, readScope, ScopeNotice, scopeOf } from "./scope";
import { divide, entriesOf, type Outside } from "./shares";

const outsiders: Record<Outside, { name: string; note: string }> = {
  waiting: { name: "Calls in no talk yet", note: "They are stored, and no round has placed them." },
  expired: { name: "Calls whose records expired", note: "Retention kept only their usage." },
  copied: {
    name: "Calls counted elsewhere",
    note: "Another session or sender held them first, as after a fork, and each is counted only there.",
  },
};

/** A conversation's cost: its talks, or the calls of one row that is no talk. */
export function Cost() {
  const { route, link } = useReading();
  const outside = (Object.keys(outsiders) as Outside[]).find((name) => name === route.calls);
  if (!outside) return <TalksByCost />;
  return (
    <>
      <h2>{outsiders[outside].name}</h2>
      <p class="muted">
        {outsiders[outside].note} <a href={link({ view: "cost", ...scopeOf(route) })}>Talks by cost</a>
      </p>
      <CallsByCost outside={outside} />
    </>
  );
}

async function read(source: Source, route: Route, signal: AbortSignal) {
  const sum = (params: Route) => usageBy(["service"], { ...source.address, ...params }, signal);
  const ask = () => {
    const whole = sum({});
    return Promise.all([source.calls(undefined, signal), whole, isScoped(route) ? sum(scopeOf(route)) : whole]);
  };
  const [[calls, whole, part], scope, roots] = await Promise.all([
    atOnePrice(ask),
    readScope(route, signal),
    source.talks(),
  ]);
  return {
    ...part,
    ...divide(part.total, entriesOf(calls, scope)),
    behind: calls.behind || whole.behind || part.behind,
    others: restOf(whole.total, part.total),
    roots,
  };
}

function describe(source: Source, root?: ViewNode, index = -1): Pick<BillRow, "names" | "note"> {
  if (!root) return { names: ["A talk of a newer round"], note: "Refresh to see its name." };
  const kind = index < 0 ? "Outside any talk" : `Talk ${number(index + 1)}${root.child ? " · subagent" : ""}`;
  return { names: [talkName(root, source)], note: `${kind} · ${dateTime(root.from ?? root.at)}` };
}

function TalksByCost() {
  const { source, route } = useReading();
  const scope = scopeOf(route);
  const loaded = usePriced((signal) => read(source, route, signal), [queryString(scope)], source);
  const usage = { page: "usage", ...source.address, ...scope, days: "all", groupBy: "day,model" };
  return (
    <>
      <header class="title-row">
        <h2>Talks by cost</h2>
        <span class="spacer" />
        <a href={queryString(usage)}>By day and model</a>
      </header>
      <Pending of={loaded} />
      {loaded.current && <Shares shares={loaded.current} />}
    </>
  );
}

function Shares({ shares }: { shares: Awaited<ReturnType<typeof read>> }) {
  const { source, route, link } = useReading();
  const { talks, rest, copied, total, others, roots, prices } = shares;
  const indices = new Map(roots.map((root, i) => [root.id, i]));
  const trees = new Map([...roots, ...source.outline.loose].map((root) => [root.id, root]));
  const calls = (which: Route) => link({ view: "cost", ...which, ...scopeOf(route) });
  const surplus = rest.calls < 0 || rest.unknown < 0 || (rest.credits ?? 0) < 0;
  const beside: BillRow[] = [
    ...(["waiting", "expired"] as const).map((why) => ({
      names: [outsiders[why].name],
      note: outsiders[why].note,
      href: calls({ calls: why }),
      bill: shares[why],
    })),
    {
      names: [surplus ? "Less what is counted under another conversation" : "Other sessions of this conversation"],
      note: surplus
        ? "It names this session too, or the calls arrived just now."
        : "No round shown here covers them, so they do not open.",
      bill: rest,
    },
  ].filter(({ bill }) => !isEmpty(bill));
  const rows = talks.map(({ id, bill }) => ({
    ...describe(source, trees.get(id), indices.get(id)),
    href: calls({ talk: id }),
    bill,
  }));
  return (
    <>
      <ScopeNotice of="conversation" others={others} />
      <Doubts of={shares} />
      {rows.length + beside.length === 0 ? (
        <Notice>No model calls are counted here.</Notice>
      ) : (
        <div class="card talks">
          <BillTable name="Talks by cost" headings={["Talk"]} rows={rows} beside={beside} total={total} />
        </div>
      )}
      {!isEmpty(copied) && (
        <Notice>
          <a href={calls({ calls: "copied" })}>{outsiders.copied.name}</a> are in neither the total nor the header:{" "}
          <Tokens bill={copied} />. {outsiders.copied.note}
        </Notice>
      )}
      <Omissions bill={total} prices={prices} />
      <Assumptions prices={prices} />
    </>
  );
}
