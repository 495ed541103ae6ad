import type { Tree } from "../api/tree";
import type { ViewNode } from "../api/types";
import { useLoad } from "../app/hooks";
import { useReading } from "../conversation/reading";
import { Value } from "../parts/Value";
import { asObject, parse } from "../text/json";
import { lossOf } from "./absence";
import { saidBeside } from "./record";

/** What the agent said in the record of a tool call, where that has no step of its own. */
export function SaidBeside({ tree, step }: { tree: Tree; step: ViewNode }) {
  const { source } = useReading();
  const { ref } = step;
  const said = useLoad(
    async (signal) =>
      ref && !lossOf(ref, source.outline)
        ? saidBeside(asObject(parse(await source.record(ref, signal))), ref, tree.steps)
        : [],
    [step.id, source.revealed],
  );
  if (said.error) {
    return (
      <p class="clipped">
        Any words beside this call could not be loaded
        <button type="button" class="quiet" onClick={said.reload}>
          Load the words
        </button>
      </p>
    );
  }
  return said.current?.map((part, i) => (
    <section key={i} class="said stack tight">
      <h4>{part.k === "text" ? "The agent said with this call" : "The agent's reasoning with this call"}</h4>
      <Value value={part.text} style="plain" />
    </section>
  ));
}
