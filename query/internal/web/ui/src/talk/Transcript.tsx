import { Fragment } from "preact";
import { useMemo, useState } from "preact/hooks";
import { isTool, type Tree } from "../api/tree";
import type { ViewNode } from "../api/types";
import { useReading } from "../conversation/reading";
import { useFigures } from "../cost/StepCost";
import { Fold } from "../parts/Fold";
import { Notice } from "../parts/Status";
import { count } from "../text/format";
import { wallClock } from "../text/time";
import { ChangeStat } from "./Changes";
import { exchanges } from "./exchanges";
import { resetOf, stepName } from "./names";
import { Message, Step } from "./Step";

export interface TreeProps {
  tree: Tree;
  /** The streams of the talks that this one is drawn inside. */
  within: (string | undefined)[];
}

export function Transcript({ tree, within }: TreeProps) {
  const { source, link } = useReading();
  const parts = useMemo(() => exchanges(tree), [tree]);
  // Words that stood in the open stay so when a later round makes them part of the work.
  const [shown] = useState(new Set<string>());
  for (const step of parts.flatMap(({ reply, after }) => [reply ?? [], after].flat())) shown.add(step.id);
  const openFor = (work: ViewNode[]) => work.findLast((step) => shown.has(step.id))?.id;
  const reset = tree.root.kind === "talk" && tree.page.offset === 0 && resetOf(tree.root, source.outline);
  if (parts.length === 0 && !reset) return <Notice>No steps were recorded here.</Notice>;
  return (
    <div class="transcript stack">
      {reset && (
        <Notice>
          The context was reset here.{" "}
          <a class="inline" href={link({ step: reset.id })}>
            {reset.kind === "epoch.summary" ? "Read the summary that replaced it" : "Open the reset"}
          </a>
        </Notice>
      )}
      {parts.map(({ input, work, reply, after }, i) => (
        <Fragment key={input?.id ?? i}>
          {input && <Message tree={tree} step={input} />}
          {work.length > 0 && (
            <Work tree={tree} within={within} steps={work} open={openFor(work) ?? (!input && !reply)} />
          )}
          {reply && <Message tree={tree} step={reply} />}
          {after.length > 0 && <Steps tree={tree} within={within} steps={after} />}
        </Fragment>
      ))}
    </div>
  );
}

function Steps({ steps, ...rest }: TreeProps & { steps: ViewNode[] }) {
  const figuresOf = useFigures(rest.tree);
  return (
    <ol class="steps">
      {steps.map((step, i) => (
        <Step
          key={step.id}
          step={step}
          figures={figuresOf(step)}
          sameTime={i > 0 && wallClock(step.at) === wallClock(steps[i - 1]?.at ?? 0)}
          {...rest}
        />
      ))}
    </ol>
  );
}

/** The tools used, the most used first: "Bash ×3, Edit". */
function toolTally(steps: ViewNode[]): string {
  const uses = new Map<string, number>();
  for (const name of steps.filter(isTool).map(stepName)) uses.set(name, (uses.get(name) ?? 0) + 1);
  return [...uses]
    .sort((a, b) => b[1] - a[1])
    .map(([name, n]) => (n > 1 ? `${name} ×${n}` : name))
    .join(", ");
}

function Work({ tree, within, steps, open }: TreeProps & { steps: ViewNode[]; open: unknown }) {
  const { trail } = useReading();
  const sought = trail.find((node) => steps.some((step) => step.id === node.id));
  const failures = steps.filter((step) => tree.failed(step)).length;
  const summary = (
    <>
      <b>
        {count(steps.length, "step")}
        {tree.partial && " in this part"}
      </b>
      <span class="cut muted">{toolTally(steps)}</span>
      <span class="spacer" />
      {failures > 0 && <span class="tag bad">{failures} failed</span>}
      <ChangeStat changes={steps.flatMap((step) => tree.changesOf(step))} />
    </>
  );
  return (
    <Fold class="boxed flush work" summary={summary} reveal={sought ? `${sought.id} ${open}` : open}>
      <Steps tree={tree} within={within} steps={steps} />
    </Fold>
  );
}
