import type { Call } from "../api/types";
import { isEmpty, restOf } from "../api/usage";
import { queryString } from "../app/route";
import { useReading } from "../conversation/reading";
import { Notice, Pending } from "../parts/Status";
import { clock, date } from "../text/time";
import { BillTable } from "../usage/BillTable";
import { Assumptions, Doubts, Omissions } from "../usage/Caveats";
import { usePriced } from "../usage/hooks";
import { modelName, Tokens } from "../usage/Tokens";
import { readScope, ScopeNotice, scopeOf } from "./scope";
import { type Entry, entriesOf, type Outside, totalOf, whyOutside } from "./shares";

/** The calls of one talk, or those that are in no talk's cost for one reason. Each opens its step. */
export function CallsByCost({ talk, outside }: { talk?: string; outside?: Outside }) {
  const { source, route, link } = useReading();
  const loaded = usePriced(
    async (signal) => {
      const [answer, scope] = await Promise.all([source.calls(talk, signal), readScope(route, signal)]);
      return { ...answer, all: entriesOf(answer, {}), shown: entriesOf(answer, scope) };
    },
    [talk, queryString(scopeOf(route))],
    source,
  );
  if (!loaded.current) return <Pending of={loaded} />;
  const { all, shown, prices } = loaded.current;
  const counted = ({ call }: Entry) => whyOutside(call) === outside;
  const listed = talk ? shown : shown.filter(counted);
  const total = totalOf(shown.filter(counted));
  const copies = totalOf(listed.filter((entry) => !counted(entry)));
  const href = ({ talk, step, seq, row, expired }: Call) =>
    step ? link({ talk, step }) : expired ? undefined : link({ seq, row });
  const rows = listed.map(({ call, bill }) => ({
    names: [`${date(call.time)}, ${clock(call.time)}`, modelName(call.model)],
    note: [
      bill.unknown > 0 && "Unfinished.",
      call.counted_elsewhere && "Counted elsewhere.",
      !href(call) && "Its record expired, so it does not open.",
    ]
      .filter(Boolean)
      .join(" "),
    href: href(call),
    bill,
  }));
  return (
    <div class="stack">
      <Pending of={loaded} />
      <ScopeNotice of={talk ? "talk" : "list"} others={restOf(totalOf(all.filter(counted)), total)} />
      <Doubts of={loaded.current} />
      {rows.length === 0 ? (
        <Notice>No model calls are counted here.</Notice>
      ) : (
        <div class="card calls">
          <BillTable single name="Calls by cost" headings={["Call", "Model"]} rows={rows} total={total} />
        </div>
      )}
      {!isEmpty(copies) && (
        <Notice>
          The total leaves out the calls that are counted elsewhere: <Tokens bill={copies} />.
        </Notice>
      )}
      <Omissions bill={total} prices={prices} />
      <Assumptions prices={prices} />
    </div>
  );
}
