import type { PathChange } from "../api/types";
import { queryString } from "../app/route";
import { DiffStat } from "../parts/Diff";
import { Icon } from "../parts/Icon";
import { Marked } from "../parts/Marked";
import { operations } from "../talk/Changes";
import { count, number } from "../text/format";
import { clock, date } from "../text/time";

const verb = (operation: string) => operations.get(operation) ?? operation;

function Outcome({ change: { operation, failed, recorded } }: { change: PathChange }) {
  if (failed && !recorded)
    return <span class="tag">{operation === "unknown" ? "failed" : `tried to ${operation}`}</span>;
  return <span class={operation === "delete" ? "tag bad" : "tag"}>{verb(operation)}</span>;
}

/** How much the call did, and how sure that is. */
function remarks(change: PathChange): string {
  const { files, operations, covers, recorded, cut, failed, shared, tool, command } = change;
  const others = Object.keys(operations ?? {}).filter((operation) => operation !== change.operation);
  const counts = Object.entries(operations ?? {}).map(([operation, n]) => `${number(n)} ${verb(operation)}`);
  return [
    files > 1 && `${count(files, "path")} match: ${counts.join(", ")}.`,
    files === 1 && others.length > 0 && `Also ${others.map(verb).join(" and ")} by this call.`,
    covers && "This may take in the path.",
    cut && "The sender cut the record of its changes.",
    !recorded && !cut && `Not recorded: only the ${command ? "command names" : "arguments name"} it.`,
    failed && "The call failed.",
    shared && "Another call ran at the same time, and may have made the change.",
    tool === null && "No call explains this change.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function ChangeRow({ change }: { change: PathChange }) {
  const { service, instance, conversation, session, seq, row, step, time, path, recorded } = change;
  const content = (
    <>
      <span class="hit-kind">
        <Icon name={change.command ? "tool" : "file"} />
        <b class="cut">{change.tool}</b>
        <Outcome change={change} />
      </span>
      <span class="snippet changed">
        <span>
          <code title={change.root && `In ${change.root}`}>
            <Marked text={path} />
          </code>{" "}
          <DiffStat added={change.additions ?? 0} removed={change.deletions ?? 0} />
        </span>
        {change.command && (
          <code class="muted command">
            <Marked text={change.command} />
          </code>
        )}
        <span class="sub">{remarks(change)}</span>
      </span>
      <time class="took" title={recorded ? "When the call ended" : "When the call began"}>
        {time ? `${date(time)}, ${clock(time)}` : "No time"}
      </time>
    </>
  );
  if (conversation === null) return <div class="hit">{content}</div>;
  const place = step ? { step } : { session, seq, row };
  return (
    <a class="hit" href={queryString({ service, instance, conversation, ...place, file: recorded ? path : undefined })}>
      {content}
    </a>
  );
}
