import { deepEqual, equal } from "node:assert/strict";
import { test } from "node:test";
import { splitImages, startsImage } from "../src/text/images";

/** The base64 of a file of 40 bytes that starts with these. */
const file = (start: string): string => Buffer.from(start.padEnd(40, "."), "latin1").toString("base64");
const png = file("\x89PNG\r\n\x1a\n\0");
const gif = file("GIF89a");

test("an image's type comes from its first bytes, whatever type it declares", () => {
  const types = { png, gif, jpeg: file("\xff\xd8\xff\xe0"), webp: file("RIFF....WEBP") };
  for (const [type, base64] of Object.entries(types)) {
    const want = { rest: undefined, images: [{ url: `data:image/${type};base64,${base64}`, bytes: 40 }] };
    deepEqual(splitImages(base64), want);
    deepEqual(splitImages(`data:image/svg+xml;base64,${base64}`), want);
  }
});

test("images at any depth leave numbered notes in their places", () => {
  const { rest, images } = splitImages({ text: "look", parts: [{ data: png }, gif, 3, null] });
  deepEqual(rest, { text: "look", parts: [{ data: "[image 1, 40 bytes]" }, "[image 2, 40 bytes]", 3, null] });
  deepEqual(
    images.map((image) => image.url),
    [`data:image/png;base64,${png}`, `data:image/gif;base64,${gif}`],
  );
});

test("text that only resembles an image stays text", () => {
  const svg = `data:image/png;base64,${file("<svg onload=alert(1)>")}`;
  for (const text of [
    svg,
    file("RIFF....WAVE"),
    "/9j/short",
    `${png}" onerror="x`,
    "/9j/a path that has some spaces",
  ]) {
    deepEqual(splitImages(text), { rest: text, images: [] });
  }
});

test("a clipped preview tells whether an image starts in it", () => {
  const clipped = png.slice(0, 30);
  for (const text of [clipped, `{"data":"${clipped}`, `data:image/png;base64,${clipped}`])
    equal(startsImage(text), true);
  for (const text of [`see ${clipped}`, png.slice(0, 12), ""]) equal(startsImage(text), false);
});
