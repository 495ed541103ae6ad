import { isTool, type Tree } from "../api/tree";
import type { ViewNode } from "../api/types";

/** An input, the work that it set off, the reply, and what the runtime noted afterwards. */
export interface Exchange {
  input?: ViewNode;
  work: ViewNode[];
  reply?: ViewNode;
  after: ViewNode[];
}

const isEnd = (step: ViewNode) => step.kind === "turn.duration";
const isReply = (step: ViewNode) => step.kind === "message.assistant" || step.kind === "agent.output";
/** Words that are withheld or lost were still said. */
const isEmpty = (step: ViewNode) => !step.text && step.state === "available";

export function exchanges({ steps, page }: Tree): Exchange[] {
  const runs: ViewNode[][] = [];
  for (const step of steps) {
    if (step.kind === "message.external" || !runs.at(-1)?.push(step)) runs.push([step]);
  }
  return runs.map((run) => {
    const input = run[0]?.kind === "message.external" ? run.shift() : undefined;
    // Words that are followed by a tool call are part of the work, and the next part may begin with one.
    const goesOn = run === runs.at(-1) && page.next !== null;
    const last = run.findLastIndex((step) => isTool(step) || (isReply(step) && !isEmpty(step)));
    const reply = run[last];
    if (goesOn || !reply || !isReply(reply)) return { input, work: run, after: [] };
    const [before, after] = [run.slice(0, last), run.slice(last + 1)];
    return { input, work: [...before, ...after.filter(isEnd)], reply, after: after.filter((step) => !isEnd(step)) };
  });
}
