import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { type Block, blocksOf, type Span, textOf } from "../text/markdown";
import { Marked } from "./Marked";
import { scrollBox } from "./reach";

/** A longer lead would leave no room for the words that hang from it. */
const longestLead = 12;

export function Markdown({ text }: { text: string }) {
  return useMemo(() => <div class="markdown">{blocksOf(text).map(drawBlock)}</div>, [text]);
}

function drawBlock(block: Block) {
  if (block.kind === "table") return <Table {...block} />;
  if (block.kind === "fence") {
    return (
      <div class="fence">
        {block.info && <div class="sub">{draw(block.info)}</div>}
        <pre ref={scrollBox}>{draw(block.text)}</pre>
      </div>
    );
  }
  if (block.spans.length === 0 && !block.lead.trim()) return <div class="blank">{"\n"}</div>;
  return (
    <div class={block.kind} style={{ "--lead": `${Math.min(block.lead.length, longestLead)}ch` }}>
      {block.lead && <span class="lead syntax">{block.lead}</span>}
      {block.spans.map(draw)}
    </div>
  );
}

function Table({ head, rows }: Extract<Block, { kind: "table" }>) {
  return (
    <table ref={scrollBox}>
      <thead>
        <tr>{head.map((cell, i) => (cell.length > 0 ? <th key={i}>{cell.map(draw)}</th> : <td key={i} />))}</tr>
      </thead>
      <tbody>
        {rows.map((row, i) => (
          <tr key={i}>
            {row.map((cell, j) => (
              <td key={j} colSpan={head.length / row.length}>
                {cell.map(draw)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

function draw(span: Span): ComponentChildren {
  if (typeof span === "string") return <Marked text={span} />;
  const inner = span.spans.map(draw);
  if (span.kind === "mark") return <span class="syntax">{inner}</span>;
  if (span.kind !== "link") return <span.kind>{inner}</span.kind>;
  return (
    <a href={textOf(span.spans)} target="_blank" rel="noopener noreferrer nofollow">
      {inner}
    </a>
  );
}
