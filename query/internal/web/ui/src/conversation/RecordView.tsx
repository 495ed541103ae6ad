import { useRef } from "preact/hooks";
import type { Ref } from "../api/types";
import { useLoad } from "../app/hooks";
import { CopyLink, Download } from "../parts/Actions";
import { Fold } from "../parts/Fold";
import { Notice, Pending } from "../parts/Status";
import { Value, Verbatim } from "../parts/Value";
import { Found } from "../search/Found";
import { useMark } from "../search/mark";
import { partsOf, partValue } from "../talk/record";
import { byteLength, size } from "../text/format";
import { asObject, asString, parse, without } from "../text/json";
import { useReading } from "./reading";

interface Circumstances {
  /** The record's session, if it is not the document's. */
  session?: string;
  /** The talk that the record belongs to, though it is none of its steps. */
  talk?: string;
}

function WhyBare({ session, talk }: Circumstances) {
  const { link } = useReading();
  if (session) return <Notice>This record is of the session {session}, and the talks are built from another.</Notice>;
  return (
    <Notice>
      No step stands on this record.{" "}
      {talk ? <a href={link({ talk })}>Open the talk that it belongs to</a> : "It may be newer than the last round."}
    </Notice>
  );
}

/** One record, whole, whether or not a step stands on it. */
export function RecordView({ at, session, talk }: Circumstances & { at: Ref }) {
  const { source, route, link } = useReading();
  const loaded = useLoad(
    async (signal) => {
      const line = await source.record(at, signal, session);
      return { line, record: asObject(parse(line)) };
    },
    [],
    source,
  );
  const article = useRef<HTMLElement>(null);
  useMark(article, loaded.value && route.mark);
  if (!loaded.value) return <Pending of={loaded} />;
  const { line, record } = loaded.value;
  return (
    <article ref={article} class="record stack">
      <div class="title-row">
        <h2>
          Record {at.row} of file {at.seq}
        </h2>
        <span class="spacer" />
        <CopyLink href={link({ session, seq: at.seq, row: at.row, view: "record" })} />
        <Download name={`record-${at.seq}-${at.row}.json`} content={line} />
      </div>
      {route.view !== "record" && <WhyBare session={session} talk={talk} />}
      <Found />
      {partsOf(record).map((part, i) => (
        <section key={i} class="stack">
          <h3>
            {[part.k, part.name, part.state !== "available" && part.state].map(asString).filter(Boolean).join(" · ")}
          </h3>
          <Value value={partValue(part)} style="exact" />
        </section>
      ))}
      <h3>Fields</h3>
      <Value value={without(record, ["parts"])} />
      <Fold class="boxed" summary={`The line as served, ${size(byteLength(line))}`}>
        <Verbatim text={line} />
      </Fold>
    </article>
  );
}
