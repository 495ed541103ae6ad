// A step's text or result: the view's preview first, the whole record on request.
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Source } from "../api/source";
import type { Ref, ViewNode } from "../api/types";
import { useLoad } from "../app/hooks";
import { useReading } from "../conversation/reading";
import { Download } from "../parts/Actions";
import { Failure, Pending } from "../parts/Status";
import { Images, type Style, Value } from "../parts/Value";
import { byteLength, size } from "../text/format";
import { splitImages, startsImage } from "../text/images";
import { asObject, parse, pretty } from "../text/json";
import { type Whole, wholeResult, wholeText } from "./record";

/** The view clips at 2,000 bytes, less up to three to keep a character whole. */
const leastClipped = 1997;

const absences = new Map([
  ["omitted", "Omitted"],
  ["redacted", "Redacted at the source"],
  ["too_large", "Too large for the sender to keep"],
  ["truncated", "Cut short by the sender"],
  ["unavailable", "Not recorded"],
]);

async function readText(source: Source, step: ViewNode, signal: AbortSignal): Promise<Whole | undefined> {
  return step.ref && wholeText(asObject(parse(await source.record(step.ref, signal))), step.ref);
}

async function readResult(source: Source, step: ViewNode, signal: AbortSignal): Promise<Whole | undefined> {
  let found: Whole | undefined;
  for (const ref of step.refs?.slice(1) ?? []) {
    found = wholeResult(asObject(parse(await source.record(ref, signal))), ref) ?? found;
    if (found?.value !== undefined) break;
  }
  return found;
}

export function StepText({ step, style }: { step: ViewNode; style: Style }) {
  const { text, state, bytes } = step;
  // Only an input can have an image beside its text, which the view does not mention.
  const mayAttach = step.kind === "message.external";
  return <Content {...{ step, text, state, bytes, style, mayAttach }} records={[step.ref]} read={readText} />;
}

export function StepResult({ step }: { step: ViewNode }) {
  const { result: text, result_state: state, result_bytes: bytes } = step;
  if (!text && !state && (step.refs?.length ?? 0) < 2) return <p class="absent">No result was recorded.</p>;
  return (
    <Content {...{ step, text, state, bytes }} style="code" mayAttach records={step.refs?.slice(1)} read={readResult} />
  );
}

interface Props {
  step: ViewNode;
  text?: string;
  state?: string;
  bytes?: number;
  style: Style;
  mayAttach: boolean;
  /** The records that read takes the content from. */
  records?: (Ref | undefined)[];
  read: typeof readText;
}

/** Text that is a JSON object or list, as that value. */
function structured(content: unknown): unknown {
  return (typeof content === "string" && /^[[{]/.test(content) && parse(content)) || content;
}

function Content({ step, text = "", state = "available", bytes, style, mayAttach, records, read }: Props) {
  const { source, route } = useReading();
  const [asked, setAsked] = useState(false);
  const shown = byteLength(text);
  const clipped = shown >= leastClipped && (shown !== bytes || state !== "available");
  // A search hit may lie beyond the preview.
  const hit = records?.some((ref) => ref?.seq === Number(route.seq) && ref.row === Number(route.row));
  const sought = Boolean(hit && clipped && route.mark && !text.includes(route.mark));
  useLayoutEffect(() => {
    if (sought) setAsked(true);
  }, [sought]);
  const mayBeImage = startsImage(text);
  const wanted = asked || mayBeImage || (mayAttach && !clipped);
  const whole = useLoad(
    async (signal) => (wanted ? read(source, step, signal) : undefined),
    [wanted, text, source.revealed],
  );
  const attached = useMemo(() => splitImages(whole.value?.attachments).images, [whole.value]);
  // Half an image is no preview, so content with images in it is always shown whole.
  const pictured = useMemo(() => {
    const content = mayBeImage ? structured(whole.value?.value) : undefined;
    return splitImages(content).images.length > 0 ? content : undefined;
  }, [mayBeImage, whole.value]);
  const preview = useMemo(() => (style === "code" ? structured(text) : text) || undefined, [text, style]);
  const full = pictured ?? (asked ? whole.value?.value : undefined);
  return (
    <>
      {mayBeImage && whole.loading ? <Pending of={whole} /> : <Value value={full ?? preview} style={style} />}
      <Images images={attached} />
      {state !== "available" && <Absence step={step} state={state} bytes={bytes} />}
      {state === "available" && !text && attached.length === 0 && <p class="absent">Empty.</p>}
      {clipped && (
        <p class="clipped">
          {full ? "Shown in full" : `Clipped: the first ${size(shown)}`}
          {!!bytes && `${full ? "," : " of"} ${size(bytes)}`}
          {!pictured && (
            <button type="button" class="quiet" onClick={() => setAsked(!asked)}>
              {!asked ? "Show all" : whole.loading ? "Loading…" : "Show less"}
            </button>
          )}
          {!!full && <Download name="content.txt" content={pretty(whole.value?.value)} />}
        </p>
      )}
      {whole.error && (asked || mayBeImage) && <Failure error={whole.error} retry={whole.reload} />}
    </>
  );
}

function Absence({ step, state, bytes }: { step: ViewNode; state: string; bytes?: number }) {
  const { withheld } = useReading().source.outline.summary;
  const hidden = state === "omitted" ? (step.flags ?? []).filter((flag) => Object.hasOwn(withheld, flag)) : [];
  let reason = absences.get(state) ?? state;
  if (hidden.length > 0) reason = `Withheld by this server (${hidden.join(", ")})`;
  // The server also withholds some records that have no flag.
  else if (state === "omitted" && Object.keys(withheld).length > 0)
    reason = "Withheld by this server, or by the sender";
  return (
    <p class="absent">
      {reason}
      {!!bytes && `; it was ${size(bytes)}`}.
    </p>
  );
}
