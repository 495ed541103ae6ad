import type { Stream } from "../api/types";
import { useLoad } from "../app/hooks";
import { useReading } from "../conversation/reading";
import { Fold } from "../parts/Fold";
import { Notice, Pending } from "../parts/Status";
import { count } from "../text/format";
import { Transcript, type TreeProps } from "./Transcript";

type Props = Pick<TreeProps, "within"> & { stream: Stream };

/** A subagent's talk, opened in place under the step that started it. */
export function Subagent({ stream, within }: Props) {
  const { trail } = useReading();
  // A damaged conversation can have a stream start itself.
  if (within.includes(stream.name)) return null;
  const sought = trail.find((step) => step.stream === stream.name)?.id;
  const summary = (
    <>
      <b>Subagent</b>
      <span class="cut gist">{stream.label || stream.name}</span>
      <span class="took">{count(stream.steps, "step")}</span>
    </>
  );
  return (
    <Fold class="boxed subagent" summary={summary} reveal={sought}>
      {stream.talk ? (
        <Inside stream={stream} within={within} sought={sought} />
      ) : (
        <Notice>None of its work has landed.</Notice>
      )}
    </Fold>
  );
}

function Inside({ stream, within, sought }: Props & { sought?: string }) {
  const { source, link } = useReading();
  const found = useLoad((signal) => source.find(sought ?? stream.talk, signal), [sought], source);
  if (!found.value) return <Pending of={found} />;
  const { tree } = found.value;
  return (
    <>
      {found.error && <Pending of={found} />}
      <Transcript tree={tree} within={within} />
      <a class="sub" href={link({ talk: tree.root.id })}>
        {tree.page.total > tree.page.limit
          ? "This is one part of a long talk. Open the whole talk"
          : "Open as a talk, with its timeline"}
      </a>
    </>
  );
}
