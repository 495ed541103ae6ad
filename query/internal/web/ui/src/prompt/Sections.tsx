import type { ComponentChildren } from "preact";
import { useReading } from "../conversation/reading";
import { Fold } from "../parts/Fold";
import { Value } from "../parts/Value";
import { count, number, oneLine, sum } from "../text/format";
import { asObject, asString, pretty } from "../text/json";
import { Blocks, Content, Data } from "./Blocks";
import { Messages } from "./Messages";
import { type Shape, stopReason } from "./shape";
import { valueTexts } from "./shown";
import type { Seen } from "./thread";

/** Tells whether a value holds the text that the link marks, and so must start open. */
function useHoldsMark(): (value: unknown) => boolean {
  const { mark } = useReading().route;
  return (value) => !!mark && valueTexts(value).some((text) => text.includes(mark));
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

/** A section with nothing to open. */
export function Plain({ name, note }: { name: string; note: string }) {
  return (
    <p class="section same">
      <b>{name}</b> <span class="muted">{note}</span>
    </p>
  );
}

export function Request({ seen: { system, aside = [], tools, messages, rest, lacks } }: { seen: Seen }) {
  const holdsMark = useHoldsMark();
  const none = lacks ? "not known" : "none";
  const length = count(sum(system.map((block) => pretty(block.value).length)), "character");
  const readable = messages.filter((message) => !message.missing).length;
  return (
    <>
      {system.length + aside.length === 0 ? (
        <Plain name="System prompt" note={none} />
      ) : (
        <Section name="System prompt" note={system.length > 0 ? length : none} open>
          {system.length > 0 && (
            // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
            <div class="system stack" tabIndex={0}>
              <Blocks blocks={system} />
            </div>
          )}
          <Blocks blocks={aside.map((block) => ({ ...block, label: "This request's own system field" }))} />
        </Section>
      )}
      {tools.length === 0 ? (
        <Plain name="Tools" note={none} />
      ) : (
        <Section name="Tools" note={tools.map((tool) => tool.name).join(", ")} open={holdsMark(tools)}>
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
      )}
      <Others name="Settings" rest={rest} open={holdsMark(rest)} />
      <Section
        name="Messages"
        note={number(readable) + (readable < messages.length ? ", and more not shown" : "")}
        open
      >
        <Messages messages={messages} />
      </Section>
    </>
  );
}

function Others({ name, rest, open }: { name: string; rest: Shape["rest"]; open: boolean }) {
  const names = Object.keys(rest);
  if (names.length === 0) return <Plain name={name} note="none" />;
  return (
    <Section name={name} note={asString(rest.model) || names.join(", ")} open={open}>
      <Data value={rest} />
    </Section>
  );
}

export function Response({ shape }: { shape: Shape }) {
  const reason = stopReason(shape);
  return (
    <>
      <Section name="Answer" note={reason && `ended with ${reason}`} open>
        {shape.messages.length === 0 && <p class="absent">No content.</p>}
        {shape.messages.map((message, i) => (
          <div key={i} class="answer stack">
            <b class="role">{message.role}</b>
            <Content message={message} />
          </div>
        ))}
      </Section>
      <Others name="Details" rest={shape.rest} open />
    </>
  );
}
