import { size } from "./format";
import { isObject } from "./json";

// An image is known by its first bytes, as base64 spells them, and never by
// the type that a transcript claims for it.
const signatures = [
  ["iVBORw0KGgo", "image/png"],
  ["/9j/", "image/jpeg"],
  ["R0lGOD", "image/gif"],
  ["UklGR", "image/webp"],
] as const;

const start = new RegExp(`(^|"|base64,)(${signatures.map(([magic]) => magic).join("|")})[A-Za-z0-9+/]{16}`);

export interface InlineImage {
  url: string;
  bytes: number;
}

/** Reports whether a clipped text has the start of an image in it. */
export const startsImage = (preview: string) => start.test(preview);

function asImage(text: string): InlineImage | undefined {
  const base64 = text.replace(/^data:image\/[\w.+-]+;base64,/, "");
  const type = signatures.find(([magic]) => base64.startsWith(magic))?.[1];
  if (!type || base64.length < 24 || /[^A-Za-z0-9+/=\r\n]/.test(base64)) return undefined;
  // A sound or a film begins with RIFF too.
  if (type === "image/webp" && !base64.startsWith("RUJQ", 12)) return undefined;
  return { url: `data:${type};base64,${base64}`, bytes: Math.floor((base64.replace(/[=\r\n]/g, "").length * 3) / 4) };
}

/** The ending of an image's file name. */
export const extensionOf = ({ url }: InlineImage) => url.slice("data:image/".length, url.indexOf(";"));

export function bytesOf({ url }: InlineImage): Blob {
  const binary = atob(url.slice(url.indexOf(",") + 1));
  return new Blob([new Uint8Array(binary.length).map((_, i) => binary.charCodeAt(i))]);
}

/** Takes the images out of a JSON value. The rest is undefined if the value was an image itself. */
export function splitImages(value: unknown): { rest: unknown; images: InlineImage[] } {
  const images: InlineImage[] = [];
  const visit = (v: unknown): unknown => {
    if (Array.isArray(v)) return v.map(visit);
    if (isObject(v)) return Object.fromEntries(Object.entries(v).map(([key, member]) => [key, visit(member)]));
    const image = typeof v === "string" && asImage(v);
    if (!image) return v;
    return `[image ${images.push(image)}, ${size(image.bytes)}]`;
  };
  const rest = visit(value);
  return { rest: typeof value === "string" && images.length > 0 ? undefined : rest, images };
}
