// The server prices each answer anew, so an edit of its prices file can fall between two
// answers. The page shows only figures that have the prices of the latest.
import type { Priced } from "./types";

/** Fired on window when an answer has other prices than the one before. */
export const repricedEvent = "parley:repriced";

let latest: string | undefined;

export const isOutdated = (answer: Priced) => answer.prices.id !== latest;

export function notePrices(answer: Priced) {
  if (!isOutdated(answer)) return;
  latest = answer.prices.id;
  dispatchEvent(new Event(repricedEvent));
}

const mostTries = 4;

/** Asks for several answers until they have the same prices. */
export async function atOnePrice<T extends readonly Priced[] | []>(ask: () => Promise<T>): Promise<T> {
  for (let tries = 0; tries < mostTries; tries++) {
    const answers = await ask();
    if (new Set(answers.map((answer) => answer.prices.id)).size <= 1) return answers;
  }
  throw new Error("The prices are changing, or the server's replicas have different prices files.");
}
