// The server puts a marker, such as [secret: github-pat 3f9a], in place of a key.

export const markerPattern = /\[secret: [\w.-]{1,60} [0-9a-f]{4}\]/;

export const markerOf = (key: { rule: string; fingerprint: string }) =>
  `[secret: ${key.rule} ${key.fingerprint.slice(0, 4)}]`;

const splitter = new RegExp(`(${markerPattern.source})`);

/** Pieces that join to the text. Those at odd places are markers. */
export const splitMarkers = (text: string) => text.split(splitter);
