import { type Params, queryString } from "../app/route";
import { refusedEvent, token } from "./token";
import type { ProblemDocument } from "./types";

/** An answer other than 2xx. Its message is the problem document's detail. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is Problem {
  return error instanceof Problem && statuses.includes(error.status);
}

/** Fetches a path under api/v1. The URL is relative, so a proxy may add a prefix. */
export async function get(path: string, params: Params, signal?: AbortSignal): Promise<Response> {
  const bearer = token();
  const response = await fetch(`api/v1/${path}${queryString(params)}`, {
    headers: bearer ? { Authorization: `Bearer ${bearer}` } : {},
    // The browser would otherwise keep revealed text on its disk.
    cache: params.reveal ? "no-store" : "default",
    signal,
  }).catch((cause) => {
    throw new Error("The server cannot be reached.", { cause });
  });
  if (response.ok) return response;
  const problem: Partial<ProblemDocument> | null = await response.json().catch(() => null);
  throw new Problem(response.status, problem?.detail ?? `The server answered ${response.status}.`);
}

/** Like get, for the routes on which 403 can only mean the wrong token. */
export async function getJSON<T>(path: string, params: Params, signal?: AbortSignal): Promise<T> {
  try {
    return await (await get(path, params, signal)).json();
  } catch (error) {
    if (hasStatus(error, 401, 403)) dispatchEvent(new CustomEvent(refusedEvent, { detail: error.message }));
    throw error;
  }
}
