import type { Change, Execution, TalkPage, ViewNode } from "./types";

const structure = new Set(["session", "segment", "stream", "epoch", "talk", "run"]);

export const isTool = (node: ViewNode) => node.kind === "tool" || node.kind === "agent.call";
export const isCall = (node: ViewNode) => node.kind === "llm.call";

function byStep<T extends { step: string }>(entries: T[]): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const entry of entries) {
    if (!groups.get(entry.step)?.push(entry)) groups.set(entry.step, [entry]);
  }
  return groups;
}

/** One page of a talk or loose tree, indexed. */
export class Tree {
  readonly root: ViewNode;
  readonly index: number;
  readonly page: TalkPage["page"];
  readonly changes: Change[];
  /** Each node once, though parents may form a cycle. */
  readonly nodes = new Map<string, ViewNode>();
  /** In reading order. */
  readonly steps: ViewNode[];
  readonly #changes: Map<string, Change[]>;
  readonly #executions: Map<string, Execution[]>;

  constructor(answer: TalkPage) {
    this.root = answer.talk;
    this.index = answer.index;
    this.page = answer.page;
    this.changes = answer.workspace_changes;
    this.#changes = byStep(answer.workspace_changes);
    this.#executions = byStep(answer.tool_executions);
    this.#add(answer.talk);
    this.steps = [...this.nodes.values()].filter((node) => !structure.has(node.kind));
  }

  #add(node: ViewNode) {
    if (this.nodes.has(node.id)) return;
    this.nodes.set(node.id, node);
    for (const child of node.children ?? []) this.#add(child);
  }

  /** Whether the tree goes on in other pages, so that this one says nothing of the whole. */
  get partial(): boolean {
    return this.page.offset > 0 || this.page.next !== null;
  }

  changesOf(step: ViewNode): Change[] {
    return this.#changes.get(step.id) ?? [];
  }

  executionsOf(step: ViewNode): Execution[] {
    return this.#executions.get(step.id) ?? [];
  }

  /** The model call that is the step, or that produced it. */
  callOf(step: ViewNode): ViewNode | undefined {
    // A subagent's output hangs from its run, but stands on a fragment of its last call.
    if (step.kind === "agent.output") {
      return this.steps.findLast(
        (call) => isCall(call) && call.refs?.some(({ seq, row }) => seq === step.ref?.seq && row === step.ref.row),
      );
    }
    return [step, this.nodes.get(step.parent ?? "")].find((node) => node && isCall(node));
  }

  failed(step: ViewNode): boolean {
    return step.failed || step.kind === "error.api" || this.executionsOf(step).some((e) => e.outcome === "failed");
  }

  /** How long a tool took, if anything measured it. */
  duration(step: ViewNode): number | undefined {
    return step.request_to_result_ms ?? this.executionsOf(step)[0]?.duration_ms ?? step.duration_ms;
  }
}
