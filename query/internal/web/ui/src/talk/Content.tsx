// A step's text or result: the view's preview first, the whole record on request.
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { hasStatus } from "../api/client";
import type { Source } from "../api/source";
import type { Ref, ViewNode } from "../api/types";
import { useLoad } from "../app/hooks";
import { useReading } from "../conversation/reading";
import { Download } from "../parts/Actions";
import { Failure, Pending } from "../parts/Status";
import { type Style, Value } from "../parts/Value";
import { byteLength, size } from "../text/format";
import { splitImages, startsImage } from "../text/images";
import { asObject, parse, parseStart, pretty } from "../text/json";
import { lossNote, lossOf, stateNote } from "./absence";
import { Beside, isMentioned, LeftOut } from "./Beside";
import { type Whole, wholeResult, wholeText } from "./record";

/** The view clips at 2,000 bytes, less up to three to keep a character whole. */
const leastClipped = 1997;

/** Up to this size, a record is read unasked for what it holds beside its text. */
const mostReadUnasked = 200_000;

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

interface TextProps {
  step: ViewNode;
  style: Style;
  /** Whether to look in the record for parts that the view does not mention. It takes a request. */
  mayAttach?: boolean;
  /** Set where thousands are drawn at once. Why it has no text is then read only for the selected step, or on request. */
  amongMany?: boolean;
}

export function StepText({ step, ...rest }: TextProps) {
  const { text, state, bytes, ref } = step;
  // Nearly all reasoning loses its signature, which nobody could have read.
  const dropped = step.dropped?.filter(({ what }) => what !== "reasoning signature");
  return (
    <>
      <Content {...{ step, text, state, bytes }} {...rest} records={ref ? [ref] : []} read={readText} />
      <LeftOut dropped={dropped} />
    </>
  );
}

export function StepResult({ step }: { step: ViewNode }) {
  const { result: text, result_state: state, result_bytes: bytes } = step;
  const records = step.refs?.slice(1) ?? [];
  if (records.length === 0) return <p class="absent">No result was recorded.</p>;
  return <Content {...{ step, text, state, bytes, records }} style="code" mayAttach read={readResult} />;
}

interface Props extends TextProps {
  text?: string;
  state?: string;
  bytes?: number;
  /** The records that read takes the content from. */
  records: Ref[];
  read: typeof readText;
}

/** Text that is a JSON object or list, as that value. */
function structured(content: unknown, read = parse): unknown {
  return (typeof content === "string" && /^[[{]/.test(content) && read(content)) || content;
}

function Content(props: Props) {
  const { step, text = "", state = "available", bytes = 0, style, mayAttach, amongMany, records, read } = props;
  const { source, route, step: selected } = useReading();
  const [asked, setAsked] = useState(false);
  const shown = byteLength(text);
  const intact = state === "available";
  const clipped = shown >= leastClipped && (shown !== bytes || !intact);
  // A search hit may lie beyond the preview.
  const hit = records.some((ref) => ref.seq === Number(route.seq) && ref.row === Number(route.row));
  const sought = Boolean(hit && clipped && (route.q || (route.mark && !text.includes(route.mark))));
  useLayoutEffect(() => {
    if (sought) setAsked(true);
  }, [sought]);
  // Only the record can tell why the view shows nothing, unless its whole file is gone.
  const blank = intact && !text;
  const lost = blank ? records.find((ref) => lossOf(ref, source.outline)) : undefined;
  const mayBeImage = startsImage(text);
  const unread = blank && amongMany && !asked && selected?.id !== step.id;
  const needed = !lost && !unread && (asked || mayBeImage || blank);
  const wanted = needed || (mayAttach && !lost && state !== "omitted" && bytes <= mostReadUnasked);
  const whole = useLoad(
    async (signal) => (wanted ? read(source, step, signal) : undefined),
    [wanted, text, source.revealed],
  );
  // Half an image is no preview, so content with images in it is always shown whole.
  const pictured = useMemo(() => {
    const content = mayBeImage ? structured(whole.value?.value) : undefined;
    return splitImages(content).images.length > 0 ? content : undefined;
  }, [mayBeImage, whole.value]);
  const boxed = style === "code" || style === "exact";
  // A result may only look like JSON, but a call's arguments are, also when they are clipped.
  const reading = style === "exact" && clipped ? parseStart : parse;
  const preview = useMemo(() => (boxed ? structured(text, reading) : text) || undefined, [text, boxed, reading]);
  const full = pictured ?? (asked || blank ? whole.value?.value : undefined);

  const gone = lost ?? (blank && isRowless(whole.error) ? records[0] : undefined);
  if (gone) return <p class="absent bad">{lossNote(lossOf(gone, source.outline) ?? "unreadable", gone)}</p>;
  if (unread) {
    return (
      <p class="absent">
        No text to show.{" "}
        <button type="button" class="inline" onClick={() => setAsked(true)}>
          See why
        </button>
      </p>
    );
  }
  const others = state === "omitted" ? undefined : whole.value?.others;
  const nothing = blank && !whole.loading && !whole.error && full === undefined && !others?.some(isMentioned);
  return (
    <>
      {(mayBeImage || blank) && whole.loading ? (
        <Pending of={whole} />
      ) : (
        <Value value={full ?? preview} style={style} />
      )}
      {nothing && <p class="absent">{whole.value ? "Empty." : "Not recorded."}</p>}
      {!intact && <p class="absent">{stateNote(state, bytes, step.flags ?? [], source.outline)}</p>}
      {clipped && (
        <p class="clipped">
          {full ? (intact ? "Shown in full" : "Shown as far as it was kept") : `Clipped: the first ${size(shown)}`}
          {intact && bytes > 0 && `${full ? "," : " of"} ${size(bytes)}`}
          {!pictured && (
            <button
              type="button"
              class="quiet"
              aria-expanded={asked}
              aria-busy={asked && whole.loading}
              onClick={() => setAsked(!asked)}
            >
              {!asked ? "Show all" : whole.loading ? "Loading…" : "Show less"}
            </button>
          )}
          {!!full && <Download name="content.txt" content={pretty(whole.value?.value)} />}
        </p>
      )}
      {others && <Beside parts={others} />}
      <LeftOut dropped={whole.value?.dropped} />
      {whole.error && needed && <Failure error={whole.error} retry={whole.reload} />}
      {whole.error && !needed && (
        <p class="clipped">
          Any attachments could not be loaded
          <button type="button" class="quiet" onClick={whole.reload}>
            Load them
          </button>
        </p>
      )}
    </>
  );
}

/** A damaged line hides the records behind it, in a file that loads. */
const isRowless = (error: unknown) => hasStatus(error, 404) && error.message.includes("has no record at row");
