import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { splitImages } from "../text/images";
import { isObject, pretty } from "../text/json";
import { valueWithoutCodes } from "../text/terminal";
import { Images } from "./Images";
import { Markdown } from "./Markdown";
import { Marked } from "./Marked";
import { scrollBox } from "./reach";

const chunkLength = 16_384;
/** Longer prose is shown as plain text, which needs no parsing. */
const markdownLength = 100_000;
/** An object with more members is shown as JSON, not as a table. */
const tableMembers = 40;

/** Cuts text, after a line if it can and never within a character or a marker. */
function chunks(text: string): string[] {
  const cut: string[] = [];
  for (let from = 0; from < text.length; ) {
    let chunk = text.slice(from, from + chunkLength);
    if (from + chunkLength < text.length) {
      chunk = chunk.slice(0, chunk.lastIndexOf("\n") + 1) || chunk.replace(/[\ud800-\udbff]$|\[[^[\]]{0,80}$/, "");
    }
    cut.push(chunk);
    from += chunk.length;
  }
  return cut;
}

/** Text exactly as it is. Of megabytes, the browser lays out only the chunks in sight. */
export function Verbatim({ text }: { text: string }) {
  const content = useMemo(
    () =>
      text.length <= chunkLength ? (
        <Marked text={text} />
      ) : (
        chunks(text).map((chunk, i) => (
          <div key={i}>
            <Marked text={chunk} />
          </div>
        ))
      ),
    [text],
  );
  return (
    <pre ref={scrollBox} class="verbatim">
      {content}
    </pre>
  );
}

/** How a string is set: as Markdown, as plain text, in a code box, or there with a terminal's codes too. */
export type Style = "markdown" | "plain" | "code" | "exact";

interface Props {
  value: unknown;
  style?: Style;
  /** Draws what is not an image, in place of Text. */
  children?: (shown: unknown) => ComponentChildren;
}

/** Any JSON value, with the images in it drawn as images. */
export function Value({ value, style = "code", children = (shown) => <Text value={shown} style={style} /> }: Props) {
  const { rest, images } = useMemo(() => splitImages(value), [value]);
  const clean = useMemo(() => (style === "exact" ? rest : valueWithoutCodes(rest)), [rest, style]);
  const [coded, setCoded] = useState(false);
  const shown = coded ? rest : clean;
  return (
    <>
      <Images images={images} />
      {(rest === "" || (shown !== undefined && shown !== "")) && children(shown)}
      {clean !== rest && (
        <p class="codes">
          Terminal codes are {coded ? "shown" : "left out"}
          <button type="button" class="quiet" onClick={() => setCoded(!coded)}>
            {coded ? "Hide them" : "Show them"}
          </button>
        </p>
      )}
    </>
  );
}

export function Text({ value, style }: { value: unknown; style: Style }) {
  if (value === "") return <p class="absent">Empty.</p>;
  if (typeof value === "string" && (style === "markdown" || style === "plain") && value.length <= markdownLength) {
    return style === "markdown" ? (
      <Markdown text={value} />
    ) : (
      <div class="plain">
        <Marked text={value} />
      </div>
    );
  }
  const members = isObject(value) ? Object.entries(value) : [];
  if (members.length === 0 || members.length > tableMembers) return <Verbatim text={pretty(value)} />;
  return (
    <dl class="members">
      {members.map(([key, member]) => (
        <div key={key}>
          <dt>
            <Marked text={key} />
          </dt>
          <dd>
            <Verbatim text={pretty(member)} />
          </dd>
        </div>
      ))}
    </dl>
  );
}
