import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { isCall, isTool, type Tree } from "../api/tree";
import type { Ref, ViewNode } from "../api/types";
import { isReturning } from "../app/memory";
import { navigate } from "../app/route";
import { useReading } from "../conversation/reading";
import { type Figures, StepCost } from "../cost/StepCost";
import { CopyLink } from "../parts/Actions";
import { Fold } from "../parts/Fold";
import { Icon } from "../parts/Icon";
import { Value } from "../parts/Value";
import { Found } from "../search/Found";
import { useMark } from "../search/mark";
import { size } from "../text/format";
import { date, duration } from "../text/time";
import { lossOf } from "./absence";
import { LeftOut } from "./Beside";
import { ChangeStat, Changes } from "./Changes";
import { StepResult, StepText } from "./Content";
import { gist, stepIcon, stepName } from "./names";
import { SaidBeside } from "./SaidBeside";
import { Subagent } from "./Subagent";
import type { TreeProps } from "./Transcript";
import { When } from "./When";

interface Props {
  tree: Tree;
  step: ViewNode;
}

/** Marks the selected step. When a link led to it, brings it into sight and gives it the focus. */
function useSelection<T extends HTMLElement>(step: ViewNode) {
  const { step: selection, route } = useReading();
  const selected = selection?.id === step.id;
  const prompting = Boolean(route.prompt);
  const ref = useRef<T>(null);
  useEffect(() => {
    const element = ref.current;
    if (!selected || !element || isReturning()) return;
    const { top } = element.getBoundingClientRect();
    const pane = element.closest("main")?.getBoundingClientRect();
    // A step that the reader has just opened stays under the pointer.
    const opened = element.contains(document.activeElement);
    if (pane && (top < pane.top || top > pane.bottom - (opened ? 60 : pane.height / 2))) {
      element.scrollIntoView({ block: "start" });
    }
    if (!prompting && !opened) element.focus({ preventScroll: true });
  }, [selected, prompting]);
  useMark(ref, selected ? route.mark : undefined);
  return { ref, tabIndex: -1, "aria-current": selected, "data-step": step.id };
}

/** A step's time, which is its link. */
function Stamp({ step }: { step: ViewNode }) {
  const { stepLink } = useReading();
  return (
    <a class="stamp" href={stepLink(step)} title={`Link to this step${step.at ? `, ${date(step.at)}` : ""}`}>
      {step.at ? <When at={step.at} /> : "no time"}
    </a>
  );
}

function PromptLink({ tree, step }: Props) {
  const { stepLink, route } = useReading();
  if (!tree.callOf(step)) return null;
  return (
    <a class="quiet prompt-link" href={stepLink(step, { prompt: route.prompt ?? "request" })}>
      <Icon name="model" />
      Prompt
    </a>
  );
}

function RecordLink({ at, name }: { at?: Ref; name: string }) {
  const { link } = useReading();
  if (!at) return null;
  return (
    <a class="quiet" title={name} href={link({ seq: at.seq, row: at.row, view: "record" })}>
      <Icon name="file" />
      <span>{name}</span>
    </a>
  );
}

/** What was said, with the ways to check it and to cite it. An input is never formatted. */
function useWords(step: ViewNode, amongMany: boolean) {
  const { stepLink } = useReading();
  const [plain, setPlain] = useState(false);
  const formatted = step.kind !== "message.external" && !!step.text;
  const actions = (
    <span class="word-actions">
      {formatted && (
        <button type="button" class="quiet" title="Plain text" aria-pressed={plain} onClick={() => setPlain(!plain)}>
          <Icon name="list" />
          <span>Plain text</span>
        </button>
      )}
      <RecordLink at={step.ref} name="Record" />
      <CopyLink href={stepLink(step)} />
    </span>
  );
  const style = formatted && !plain ? "markdown" : "plain";
  const words = <StepText step={step} style={style} mayAttach={!amongMany} amongMany={amongMany} />;
  return { words, actions };
}

/** An input or a reply. */
export function Message({ tree, step }: Props) {
  const input = step.kind === "message.external";
  const { words, actions } = useWords(step, false);
  const selection = useSelection(step);
  return (
    <section class={input ? "message input" : "message reply"} {...selection}>
      <header>
        <h3>{input ? "Input" : "Reply"}</h3>
        <Stamp step={step} />
        <span class="spacer" />
        <PromptLink tree={tree} step={step} />
        {actions}
      </header>
      {selection["aria-current"] && <Found />}
      {words}
    </section>
  );
}

/** One step of the work. Reasoning and words are shown outright, the rest opens on request. */
export function Step({
  tree,
  step,
  within,
  sameTime,
  figures,
}: Props & TreeProps & { sameTime: boolean; figures: Figures }) {
  const { source } = useReading();
  const selection = useSelection<HTMLLIElement>(step);
  const spoken = step.kind === "thinking" || step.kind === "message.assistant";
  return (
    <li
      class={`step ${isCall(step) ? "call" : ""} ${tree.failed(step) ? "failed" : ""}`}
      data-same-time={sameTime && !isCall(step)}
      {...selection}
    >
      <Stamp step={step} />
      <div class="step-main">
        {isCall(step) ? (
          <div class="call-line">
            {stepName(step)}
            <StepCost {...figures} />
            <span class="spacer" />
            <PromptLink tree={tree} step={step} />
          </div>
        ) : spoken ? (
          <Spoken step={step} />
        ) : (
          <Openable tree={tree} step={step} figures={figures} />
        )}
        {selection["aria-current"] && <Found />}
        {source.startedBy(step).map((stream) => (
          <Subagent key={stream.name} stream={stream} within={[...within, tree.root.stream]} />
        ))}
      </div>
    </li>
  );
}

function Spoken({ step }: { step: ViewNode }) {
  const { words, actions } = useWords(step, true);
  return (
    <div class={step.kind === "thinking" ? "spoken reasoning" : "spoken"}>
      <span role="img" aria-label={stepName(step)} title={stepName(step)}>
        <Icon name={stepIcon(step)} />
      </span>
      <div>
        {actions}
        {words}
      </div>
    </div>
  );
}

function Openable({ tree, step, figures }: Props & { figures: Figures }) {
  const { step: selection, route, stepLink, source } = useReading();
  const took = tree.duration(step);
  const loss = lossOf(step.ref, source.outline);
  const summary = (
    <>
      <Icon name={stepIcon(step)} />
      <b class="cut">{stepName(step)}</b>
      {isTool(step) ? <code class="cut gist">{gist(step)}</code> : <span class="cut gist">{gist(step)}</span>}
      {tree.failed(step) && <span class="tag bad">failed</span>}
      {loss && <span class="tag bad">{loss}</span>}
      {isTool(step) && !step.refs?.[1] && <span class="tag">no result</span>}
      {(step.result_bytes ?? 0) >= 100_000 && <span class="tag">{size(step.result_bytes ?? 0)}</span>}
      <ChangeStat changes={tree.changesOf(step)} />
      <StepCost {...figures} />
      {took !== undefined && <span class="took">{duration(took)}</span>}
    </>
  );
  // Opening one step after another leaves a single entry in the history.
  const select = () => navigate(stepLink(step), route.step ? "replace" : "push");
  return (
    <Fold class="step-fold" summary={summary} reveal={selection?.id === step.id} onOpen={select}>
      {isTool(step) ? <ToolDetail tree={tree} step={step} /> : <OtherDetail step={step} />}
      <Footer tree={tree} step={step} />
    </Fold>
  );
}

function Section({ name, children }: { name: string; children: ComponentChildren }) {
  return (
    <section class="stack tight">
      <h4>{name}</h4>
      {children}
    </section>
  );
}

function ToolDetail({ tree, step }: Props) {
  const changes = tree.changesOf(step);
  return (
    <>
      <SaidBeside tree={tree} step={step} />
      <Section name="Arguments">
        <StepText step={step} style="exact" />
      </Section>
      <Section name={step.failed ? "Error" : "Result"}>
        <StepResult step={step} />
        {tree.executionsOf(step).map((run) => (
          <p key={run.id} class="sub">
            MCP server {run.server?.name}: {run.outcome}
            {run.duration_ms !== undefined && ` after ${duration(run.duration_ms)}`}.
          </p>
        ))}
      </Section>
      {changes.length > 0 && (
        <Section name="Workspace changes">
          <Changes changes={changes} />
        </Section>
      )}
    </>
  );
}

function OtherDetail({ step }: { step: ViewNode }) {
  // These two show what was measured, and not their record.
  const measured = step.kind === "history.change" || step.duration_ms !== undefined;
  if (step.ref && !measured) return <StepText step={step} style="code" mayAttach />;
  return (
    <>
      <Value value={step.attrs} />
      <LeftOut dropped={step.dropped} />
    </>
  );
}

function Footer({ tree, step }: Props) {
  const { stepLink } = useReading();
  return (
    <footer class="step-actions">
      <PromptLink tree={tree} step={step} />
      <CopyLink href={stepLink(step)} />
      <RecordLink at={step.ref} name="Record" />
      {isTool(step) && <RecordLink at={step.refs?.[1]} name="Result's record" />}
    </footer>
  );
}
