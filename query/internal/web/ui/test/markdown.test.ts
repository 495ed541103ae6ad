import { deepEqual, equal, ok } from "node:assert/strict";
import { test } from "node:test";
import { type Block, blocksOf, type Span, textOf } from "../src/text/markdown";

function linesOf(block: Block): string[] {
  if (block.kind === "fence") return [block.info, block.text];
  if (block.kind === "table") return [block.head, ...block.rows].map((row) => row.map(textOf).join(" "));
  return [block.lead + textOf(block.spans)];
}

const shown = (text: string) => blocksOf(text).flatMap(linesOf).join("\n");

/** A line with its styles as tags. */
function styled(line: string): string {
  const draw = (span: Span): string =>
    typeof span === "string" || span.kind === "mark"
      ? textOf([span])
      : `<${span.kind}>${span.spans.map(draw).join("")}</>`;
  return blocksOf(line)
    .flatMap((block) => ("spans" in block ? block.spans.map(draw) : []))
    .join("");
}

/** Joins pieces at random, alike in every run. */
function* mixtures(pieces: string[], most: number) {
  let seed = 1;
  const below = (n: number) => {
    seed = (seed * 48271) % 2147483647;
    return seed % n;
  };
  for (let i = 0; i < 20_000; i++) {
    yield Array.from({ length: 1 + below(most) }, () => pieces[below(pieces.length)] ?? "");
  }
}

const evidence = String.raw`rm -rf build/*/tmp/*
__init__.py
__pycache__
_private_
**/node_modules/**
**.py **.js
ls *test*
find . -name *.go -o -name *_test.*
cp * ../*
f(*args, **kwargs)
pass **kwargs to com.example.**
pass **kwargs on
2**10 * 3**2
C:\Users\me\.cache\_x
\\host\share\*
^\[(\d+)\]\.\*$
s/\(a\)\|b/\1/
(a|b)*c[^x](y)
~/a ~~b~~ ~/c
<T> </div> <a@b.c> <https://a.b/c>
&amp; &#42; &copy;
[docs](https://a.b/c_(d)_e?f=*g*&amp;h "title")
![alt](a.png)
[1]: https://a.b/c
ls | wc -l || true
> out.txt
# comment #
- removed
+ added
7) seventh
007. seventh
~~~~~^^^^
---
===
* * *
make \
kill ${"`cat pid`"}
${"`` a`b ``"}`.split("\n");

const constructs = [
  "%",
  "Run % now.",
  "**%**",
  "**Run % now**",
  "*%*",
  "__%__",
  "~~%~~",
  "`%`",
  "[%](https://a.b)",
  "[a](%)",
  "[a]: %",
  "## % ##",
  "%\n===",
  "> %",
  "1. a\n1. %",
  "- a\n    - %",
  "    %",
  "```\n%\n```",
  "| a | b |\n|---|--:|\n| c | % |",
  "| a |\n|---|\n| b | c | % |",
  "| % |\n|---|\n| b |",
];

test("a path or command reads as stored in any construct, beside any other", () => {
  const cases = evidence.flatMap((text) => constructs.map((form) => ({ text, form: form.replace("%", () => text) })));
  for (const { text, form } of cases) ok(shown(form).includes(text), `${form}\nbecame\n${shown(form)}`);
  for (const texts of mixtures(evidence, 5)) {
    equal(shown(texts.join(" ")), texts.join(" "));
    equal(shown(texts.join("\n")), texts.join("\n"));
  }
});

test("every word is shown, in order, but for frames and the ** around plain words", () => {
  const pieces = [..."**__``\\/.|-#>[]()<&~1é", ...["**", " **", "** ", " ", " ", " ", "\n", "\n", "word", "word"]];
  pieces.push("\n```", "\n| a | b |\n|-|-|\n| ", " | ", " |\n", "http://a");
  const words = (text: string) => text.match(/\S+/g) ?? [];
  // Frames are left out of both sides. Their cells and a fence's first line are not.
  const unframed = (text: string) =>
    words(text.replace(/^ *\|[ :|-]+\| *$/gm, " ").replace(/`{3,}/g, " ")).filter((word) => !/^[:|-]+$/.test(word));
  const plain = /^\(*(`.*|.*`[).]*|[\p{L}\d]+([-.][\p{L}\d]+)*[).]*)$/u;
  for (const mixture of mixtures(pieces, 24)) {
    const text = mixture.join("");
    const [stored, seen] = [unframed(text), unframed(shown(text))];
    equal(seen.length, stored.length, text);
    stored.forEach((word, i) => {
      const bare = word.replace(/^(\(?)\*\*/, "$1").replace(/\*\*([).]*)$/, "$1");
      ok(seen[i] === word || (seen[i] === bare && plain.test(bare)), `${word} became ${seen[i]} in\n${text}`);
    });
  }
});

test("prose is still styled", () => {
  equal(styled("**Cause:** it is **92% full**."), "<strong>Cause:</> it is <strong>92% full</>.");
  equal(styled("**Keep `*.ts`** (**all**)"), "<strong>Keep <code>`*.ts`</></> (<strong>all</>)");
  equal(styled("**src/a.ts** is *new*"), "<strong>**src/a.ts**</> is <em>*new*</>");
  equal(styled("build/*/tmp/* and **/a/**"), "build/*/tmp/* and **/a/**");
  equal(styled("[a](https://a.b/c_(d)), http://e."), "[a](<link>https://a.b/c_(d)</>), <link>http://e</>.");
  equal(styled("[a](javascript:b) ftp://c"), "[a](javascript:b) ftp://c");
});

test("lines keep their numbers and indentation, and a fence its first line", () => {
  deepEqual(blocksOf("## A\n  3. b\n  3. c\n  ```sh title=x\n  d\n   **e**\n  ```\n```\nclipped"), [
    { kind: "heading", lead: "## ", spans: ["A"] },
    { kind: "line", lead: "  3. ", spans: ["b"] },
    { kind: "line", lead: "  3. ", spans: ["c"] },
    { kind: "fence", info: "sh title=x", text: "d\n **e**" },
    { kind: "fence", info: "", text: "clipped" },
  ]);
});

test("a row that does not fit its table is shown as written", () => {
  const [table] = blocksOf("| a | b |\n|---|---|\n| `c | d` | e\\|f |\n| g | h | i |\n| j|k |\n| | l |");
  deepEqual(table?.kind === "table" && table.rows.map((row) => row.map(textOf)), [
    ["`c | d`", "e\\|f"],
    ["| g | h | i |"],
    ["| j|k |"],
    ["", "l"],
  ]);
});
