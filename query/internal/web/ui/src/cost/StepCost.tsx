// The figures of a talk and of its steps, which are those of the calls route.
import { useMemo } from "preact/hooks";
import { isCall, type Tree } from "../api/tree";
import type { Bill, ViewNode } from "../api/types";
import { addBills, isEmpty } from "../api/usage";
import { useReading } from "../conversation/reading";
import { usePriced } from "../usage/hooks";
import { phrase, Tokens } from "../usage/Tokens";
import { entriesOf, totalOf } from "./shares";

export interface Figures {
  bill?: Bill;
  suffix?: string;
}

function useCalls(tree: Tree) {
  const { source } = useReading();
  return usePriced(() => source.callsOf(tree), [source, tree]);
}

/** The tokens that the records give, which stand in when the calls cannot be read. */
const recorded = (steps: ViewNode[]) =>
  addBills(steps.filter(isCall).map(({ usage }) => (usage ? { ...usage, calls: 1 } : { unknown: 1 })));

/** Gives the figures of each step of a tree. */
export function useFigures(tree: Tree): (step: ViewNode) => Figures {
  const { value, error } = useCalls(tree);
  const byStep = useMemo(() => Map.groupBy(value ? entriesOf(value, {}) : [], ({ call }) => call.step), [value]);
  return (step) => {
    if (error) return { bill: recorded([step]), suffix: "as recorded" };
    const entries = byStep.get(step.id);
    if (!entries) return { suffix: value?.behind && isCall(step) ? "not counted yet" : undefined };
    return { bill: totalOf(entries), suffix: entries[0]?.call.counted_elsewhere ? "counted elsewhere" : undefined };
  };
}

export function StepCost({ bill, suffix }: Figures) {
  return bill ? <Tokens bill={bill} suffix={suffix} /> : suffix ? <span class="tokens">{suffix}</span> : null;
}

/** The cost of a whole talk. A subagent has a talk of its own, and counts only there. */
export function TalkCost({ tree }: { tree: Tree }) {
  const { source } = useReading();
  const { value, error } = useCalls(tree);
  if (error) {
    return (
      <>
        <Tokens bill={recorded(tree.steps)} />
        <span title={error.message}>as recorded, since the cost is unavailable</span>
      </>
    );
  }
  if (!value) return null;
  const copies = totalOf(entriesOf(value, {}).filter(({ call }) => call.counted_elsewhere));
  const limits = [
    value.behind ? "so far" : value.problems && "or more",
    source.outline.streams.some((stream) => stream.opened_by.some(({ talk }) => talk === tree.root.id)) &&
      "without subagents",
  ];
  return (
    <>
      <Tokens bill={value.total} suffix={limits.filter(Boolean).join(", ")} />
      {value.behind && isEmpty(value.total) && <span>cost not counted yet</span>}
      {!isEmpty(copies) && <span>counted elsewhere: {phrase(copies)}</span>}
    </>
  );
}
