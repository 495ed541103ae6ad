// The pieces of a message. A prompt is shown as the model got it, never as Markdown.
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { Fold } from "../parts/Fold";
import { Marked } from "../parts/Marked";
import { type Style, Text, Value, Verbatim } from "../parts/Value";
import { oneLine } from "../text/format";
import { asObject, asString } from "../text/json";
import type { Block, Message } from "./message";
import { CallLink, Gap } from "./Origin";
import { layOut, valueTexts } from "./shown";

/** More messages than this in a row start folded. */
export const openMessages = 4;

function Decoded({ value, style }: { value: unknown; style: Style }) {
  const shown = useMemo(() => layOut(value), [value]);
  if (typeof shown === "string") return <Text value={shown} style={style} />;
  return (
    <dl class="members">
      {shown.map(([path, text], i) => (
        <div key={i}>
          <dt>
            <Marked text={path} />
          </dt>
          <dd>
            <Verbatim text={text} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** Any value, with every string in it decoded. */
export function Data({ value, plain }: { value: unknown; plain?: boolean }) {
  return <Value value={value}>{(shown) => <Decoded value={shown} style={plain ? "plain" : "code"} />}</Value>;
}

/** The members that have no place of their own. */
function More({ of: { more } }: { of: Block | Message }) {
  return (
    more && (
      <div class="others">
        <Data value={more} />
      </div>
    )
  );
}

export function Blocks({ blocks }: { blocks: Block[] }) {
  return blocks.map((block, i) => (
    <div key={i} class={`block stack tight ${block.kind}`}>
      {block.label && (
        <h3>
          {block.label} <code>{block.id}</code>
        </h3>
      )}
      <Data value={block.value} plain={block.kind === "text" || block.kind === "reasoning"} />
      <More of={block} />
    </div>
  ));
}

export function Content({ message }: { message: Message }) {
  return (
    <>
      {message.blocks.length === 0 && <p class="absent">No content.</p>}
      <Blocks blocks={message.blocks} />
      <More of={message} />
    </>
  );
}

/** The last block says most: a runtime puts its reminders first, a model its reasoning. */
function preview({ blocks }: Message): string {
  const last = blocks.at(-1);
  const text = [last?.value, ...Object.values(asObject(last?.value))].map(asString).find(Boolean) ?? "";
  return [last?.label, oneLine(valueTexts(text.slice(0, 2000))[0] ?? "Image")].filter(Boolean).join(" · ");
}

const tags = { added: "tag good", removed: "tag bad", "not compared": "tag" };

export function MessageFold(props: {
  message: Message;
  place: number;
  reveal: unknown;
  fate?: keyof typeof tags;
  children?: ComponentChildren;
}) {
  const { message, place, reveal, fate } = props;
  const gist = useMemo(() => preview(message), [message]);
  if (message.missing) return <Gap message={message} />;
  const { from } = message;
  const summary = (
    <>
      <span class="place">{place + 1}</span>
      <b class="role cut">{message.role}</b>
      <span class="cut gist">{gist}</span>
      {fate && <span class={tags[fate]}>{fate}</span>}
    </>
  );
  return (
    <Fold class={`boxed turn ${fate === "added" || fate === "removed" ? fate : ""}`} summary={summary} reveal={reveal}>
      <Content message={message} />
      {props.children}
      {from && (
        <p class="sub">
          From the {from.role} of <CallLink call={from.call} tab={from.role} />
        </p>
      )}
    </Fold>
  );
}
