import { type Params, queryString } from "../app/route";
import { token } from "./token";
import type { ProblemDocument } from "./types";

/** Fired on window, with the Problem as its detail, when the server no longer admits the reader. */
export const refusedEvent = "parley:refused";

/** Fired on window, with a Denial as its detail, when a read finds no conversation, or may not reveal its secrets. */
export const deniedEvent = "parley:denied";

export interface Denial {
  path: string;
  problem: Problem;
}

/** An answer other than 2xx. Its message is the problem document's detail. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    readonly document: Partial<ProblemDocument> | null,
  ) {
    super(document?.detail?.replace(/^(unauthenticated|forbidden): /, "") ?? `The server answered ${status}.`);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is Problem {
  return error instanceof Problem && statuses.includes(error.status);
}

/** Whether an error is the network's or the server's own, and so says nothing against an earlier answer. */
export const mayPass = (error: unknown) => !(error instanceof Problem) || error.status >= 500 || error.status === 429;

/** Fetches a URL, which is relative so that a proxy may add a prefix. */
export async function send(url: string, init: RequestInit): Promise<Response> {
  const response = await fetch(url, init).catch((cause) => {
    throw new Error("The server cannot be reached.", { cause });
  });
  if (response.ok) return response;
  const document = await response.json().catch(() => null);
  // Abandoning a request cuts its answer short, and what is left of it is not the server's word.
  init.signal?.throwIfAborted();
  throw new Problem(response.status, document);
}

function ask(path: string, params: Params, bearer: string | null, signal?: AbortSignal): Promise<Response> {
  return send(`api/v1/${path}${queryString(params)}`, {
    headers: bearer ? { Authorization: `Bearer ${bearer}` } : {},
    // The browser would otherwise keep revealed text on its disk.
    cache: params.reveal ? "no-store" : "default",
    signal,
  });
}

/** Fetches a path under api/v1. A refusal of more than what was asked for is told to the whole page. */
export async function get(path: string, params: Params, signal?: AbortSignal): Promise<Response> {
  try {
    return await ask(path, params, token(), signal);
  } catch (problem) {
    if (!hasStatus(problem, 401, 403, 404)) throw problem;
    const reason = problem.document?.reason;
    if (reason === "no_conversation" || reason === "masked") {
      dispatchEvent(new CustomEvent<Denial>(deniedEvent, { detail: { path, problem } }));
    } else if (!reason && problem.status !== 404) {
      dispatchEvent(new CustomEvent(refusedEvent, { detail: problem }));
    }
    throw problem;
  }
}

export async function getJSON<T>(path: string, params: Params, signal?: AbortSignal): Promise<T> {
  return (await get(path, params, signal)).json();
}

/** Throws the server's reason if it does not admit a token. */
export async function checkToken(candidate: string) {
  await ask("me", {}, candidate);
}
