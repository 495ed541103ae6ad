// The pieces of a body. A prompt is shown as the model got it, never as Markdown.
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useReading } from "../conversation/reading";
import { Fold } from "../parts/Fold";
import { Value } from "../parts/Value";
import { count, oneLine, sum } from "../text/format";
import { asObject, asString, pretty } from "../text/json";
import type { Block, Message, Shape } from "./shape";

/** More messages than this in a row start folded. */
export const openMessages = 4;

/** Tells whether a value holds the text that the link marks, and so must start open. */
function useHoldsMark(): (value: unknown) => boolean {
  const { mark } = useReading().route;
  return (value) => !!mark && pretty(value).includes(mark);
}

export function Section(props: { name: string; note: string; open?: boolean; children: ComponentChildren }) {
  const summary = (
    <>
      <b>{props.name}</b>
      <span class="cut muted">{props.note}</span>
    </>
  );
  return (
    <Fold class="section" summary={summary} reveal={props.open}>
      {props.children}
    </Fold>
  );
}

function Blocks({ blocks }: { blocks: Block[] }) {
  return blocks.map((block, i) => (
    <div key={i} class={`block stack tight ${block.kind}`}>
      {block.label && (
        <h4>
          {block.label} <code>{block.id}</code>
        </h4>
      )}
      <Value value={block.value} style={block.kind === "text" || block.kind === "reasoning" ? "plain" : "code"} />
    </div>
  ));
}

/** The last block says most: a runtime puts its reminders first, a model its reasoning. */
function preview({ blocks }: Message): string {
  const last = blocks.at(-1);
  const text = oneLine([last?.value, ...Object.values(asObject(last?.value))].map(asString).find(Boolean) ?? "");
  return [last?.label, text].filter(Boolean).join(" · ");
}

export function MessageFold(props: { message: Message; place: number; open: boolean; fate?: "added" | "removed" }) {
  const { message, place, open, fate } = props;
  const summary = (
    <>
      <span class="place">{place + 1}</span>
      <b class="role">{message.role}</b>
      <span class="cut gist">{preview(message)}</span>
      {fate && <span class={fate === "added" ? "tag good" : "tag bad"}>{fate}</span>}
    </>
  );
  return (
    <Fold class={`boxed turn ${fate ?? ""}`} summary={summary} reveal={open}>
      <Blocks blocks={message.blocks} />
    </Fold>
  );
}

/** Folded text is beyond the browser's own find, so the messages have one of their own. */
function Messages({ messages }: { messages: Message[] }) {
  const [sought, setSought] = useState("");
  const holdsMark = useHoldsMark();
  const texts = useMemo(
    () =>
      messages.map(({ blocks }) =>
        blocks
          .map((b) => `${b.label ?? ""} ${pretty(b.value)}`)
          .join("\n")
          .toLowerCase(),
      ),
    [messages],
  );
  const found = [...messages.entries()].filter(([i]) => texts[i]?.includes(sought.toLowerCase()));
  return (
    <>
      {messages.length > openMessages && (
        <input
          type="search"
          aria-label="Find in the messages"
          placeholder="Find in the messages"
          value={sought}
          onInput={(event) => setSought(event.currentTarget.value)}
        />
      )}
      {found.map(([i, message]) => (
        <MessageFold
          key={i}
          message={message}
          place={i}
          open={sought ? found.length <= openMessages : i === messages.length - 1 || holdsMark(message)}
        />
      ))}
      {sought && found.length === 0 && <p class="absent">No message has this text.</p>}
    </>
  );
}

export function Request({ shape: { system, tools, messages, rest } }: { shape: Shape }) {
  const holdsMark = useHoldsMark();
  const length = sum(system.map((block) => pretty(block.value).length));
  return (
    <>
      <Section
        name="System prompt"
        note={system.length > 0 ? count(length, "character") : "none"}
        open={system.length > 0}
      >
        <div class="system stack">
          <Blocks blocks={system} />
        </div>
      </Section>
      <Section name="Tools" note={tools.map((tool) => tool.name).join(", ") || "none"} open={holdsMark(tools)}>
        {tools.map(({ name, definition }, i) => {
          const { description, withheld } = asObject(definition);
          const note = withheld ? "Withheld by this server" : oneLine(asString(description));
          return (
            <Fold
              key={i}
              class="boxed"
              reveal={holdsMark(definition)}
              summary={
                <>
                  <b>{name}</b>
                  <span class="cut gist">{note}</span>
                </>
              }
            >
              <Value value={definition} />
            </Fold>
          );
        })}
      </Section>
      <Section
        name="Settings"
        note={asString(rest.model) || Object.keys(rest).join(", ") || "none"}
        open={holdsMark(rest)}
      >
        <Value value={rest} />
      </Section>
      <Section name="Messages" note={String(messages.length)} open>
        <Messages messages={messages} />
      </Section>
    </>
  );
}

export function Response({ shape: { messages, rest } }: { shape: Shape }) {
  return (
    <>
      <Section name="Answer" note={asString(rest.stop_reason ?? rest.finish_reason)} open>
        <Blocks blocks={messages.flatMap((message) => message.blocks)} />
      </Section>
      <Section name="Details" note={asString(rest.model)} open>
        <Value value={rest} />
      </Section>
    </>
  );
}
