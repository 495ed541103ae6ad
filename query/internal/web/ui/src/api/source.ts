import { type Params, timeParam } from "../app/route";
import { get, getJSON } from "./client";
import { isOutdated } from "./prices";
import { Tree } from "./tree";
import type { Calls, EarlierCall, Excerpt, Listing, Outline, Ref, Row, Stream, TalkPage, ViewNode } from "./types";

/** Enough talks to fill the list, and few enough to draw at once. */
const firstTalks = 200;
/** How many pages of trees are kept, so that moving among steps asks for nothing. */
const keptTrees = 16;

/** Names a conversation. Without an instance it is read across the service's senders. */
export interface Address {
  service: string;
  instance?: string;
  conversation: string;
}

export interface Found {
  tree: Tree;
  node: ViewNode;
}

export interface Body {
  bytes: Blob;
  text: string;
  /** What the server masked: names of its hide setting, and "secrets". */
  withheld: string[];
}

/** A conversation's list rows, one for each sender. */
export async function rowsOf(address: Address, signal: AbortSignal): Promise<Row[]> {
  return (await getJSON<Listing>("conversations", { ...address }, signal)).conversations;
}

/** The highest round stored, whether or not it folds. List rows tell cheaply. */
export const storedRound = (rows: Row[]) => Math.max(0, ...rows.map((row) => row.round));

/** A conversation's title, or nothing if it has none or cannot be asked for. */
export async function titleOf(address: Partial<Address>, signal: AbortSignal): Promise<string | undefined> {
  const listing = await getJSON<Listing>("conversations", { ...address, limit: 1 }, signal).catch(() => undefined);
  return listing?.conversations[0]?.title;
}

/** When a conversation began and ended. A session need not say, and then its list rows and its trees do. */
export function extentOf({ summary, talks, loose }: Outline, rows: Row[]): { from: number; to: number } {
  if (summary.from && summary.to) return summary;
  const times = [summary, ...rows, ...talks, ...loose]
    .flatMap((known) => [known.from || [], known.to || [], ("at" in known && known.at) || []].flat())
    .sort((a, b) => a - b);
  return { from: times[0] ?? 0, to: times.at(-1) ?? 0 };
}

/** How the path of each read of a conversation begins. */
export const pathOf = ({ conversation }: Address) => `conversations/${encodeURIComponent(conversation)}/`;

function at(address: Address, reveal: boolean, route: string, params: Params = {}): [string, Params] {
  const { service, instance } = address;
  return [pathOf(address) + route, { service, instance, ...params, reveal: reveal ? "true" : undefined }];
}

/** Reads one conversation, piece by piece, as the reader asks for it. */
export class Source {
  readonly extent: { from: number; to: number };
  #trees: Tree[] = [];
  #talks?: Promise<ViewNode[]>;
  readonly #calls = new WeakMap<Tree, { asked: Promise<Calls>; answer?: Calls }>();
  readonly #streams: Map<string, Stream>;
  readonly #started = new Map<string, Stream[]>();

  private constructor(
    readonly address: Address,
    /** Whether all that it reads has its secrets in the clear. */
    readonly revealed: boolean,
    readonly outline: Outline,
    /** The highest round that was stored when the outline was read. */
    readonly round: number,
    /** Who sent it, which the outline does not say. */
    readonly senders: Row[],
  ) {
    this.extent = extentOf(outline, senders);
    this.#streams = new Map(outline.streams.map((stream) => [stream.name, stream]));
    for (const stream of outline.streams) {
      for (const step of new Set(stream.opened_by.map((origin) => origin.step))) {
        if (!this.#started.get(step)?.push(stream)) this.#started.set(step, [stream]);
      }
    }
  }

  static async open(address: Address, reveal: boolean, signal: AbortSignal): Promise<Source> {
    // The round is read first, so that a round landing between the two is never missed.
    const rows = await rowsOf(address, signal);
    const outline = await getJSON<Outline>(...at(address, reveal, "outline", { limit: firstTalks }), signal);
    return new Source(address, reveal, outline, Math.max(storedRound(rows), outline.head.round), rows);
  }

  #at(route: string, params?: Params) {
    return at(this.address, this.revealed, route, params);
  }

  stream(name: string | undefined): Stream | undefined {
    return this.#streams.get(name ?? "");
  }

  startedBy(step: ViewNode): Stream[] {
    return this.#started.get(step.id) ?? [];
  }

  /** Every talk. The outline holds only the first ones. */
  async talks(): Promise<ViewNode[]> {
    const { talks, page } = this.outline;
    if (talks.length >= page.total) return talks;
    this.#talks ??= getJSON<Outline>(...this.#at("outline")).then(
      (whole) => whole.talks,
      (error) => {
        this.#talks = undefined;
        throw error;
      },
    );
    return this.#talks;
  }

  /** The node with that id, in the page at offset if one is given. */
  async find(id: string, signal: AbortSignal, offset?: number): Promise<Found> {
    for (const tree of this.#trees) {
      const node = tree.nodes.get(id);
      // A root is on every page of its tree, and belongs to the first.
      const wanted = offset ?? (node === tree.root ? 0 : tree.page.offset);
      if (node && tree.page.offset === wanted) return { tree, node };
    }
    return this.#fetch({ id, offset }, signal);
  }

  /** The node that stands on a record. */
  standingOn({ seq, row }: Ref, signal: AbortSignal): Promise<Found> {
    return this.#fetch({ seq, row }, signal);
  }

  /** The first step of any stream at or after a time, or else the last step. */
  stepFrom(ms: number, signal: AbortSignal): Promise<Found> {
    return this.#fetch({ at: timeParam(ms) }, signal);
  }

  async #fetch(params: Params, signal: AbortSignal): Promise<Found> {
    const answer = await getJSON<TalkPage>(...this.#at("talk", params), signal);
    const tree = new Tree(answer);
    this.#trees = [tree, ...this.#trees].slice(0, keptTrees);
    return { tree, node: tree.nodes.get(answer.node) ?? tree.root };
  }

  /** The priced calls of a talk, or all of the session, each with its place. */
  calls(talk = "*", signal?: AbortSignal): Promise<Calls> {
    return getJSON(...this.#at("usage", { talk }), signal);
  }

  /** Those of a tree's talk. All who ask share an answer, while it is complete and has the latest prices. */
  callsOf(tree: Tree): Promise<Calls> {
    const kept = this.#calls.get(tree);
    if (kept && !(kept.answer && (kept.answer.behind || isOutdated(kept.answer)))) return kept.asked;
    const asked = this.calls(tree.root.id);
    this.#calls.set(tree, { asked });
    asked.then(
      (answer) => this.#calls.set(tree, { asked, answer }),
      () => this.#calls.delete(tree),
    );
    return asked;
  }

  /** A record's line, whole. It is of the document's session, unless another is named. */
  async record({ seq, row }: Ref, signal: AbortSignal, session?: string): Promise<string> {
    return (await get(...this.#at(`records/${seq}/${row}`, { session }), signal)).text();
  }

  /** Where a search's words stand in a record. */
  excerpt({ seq, row }: Ref, q: string, signal: AbortSignal, session?: string): Promise<Excerpt> {
    return getJSON(...this.#at(`excerpts/${seq}/${row}`, { q, session }), signal);
  }

  /** The calls that the request at a position continues, the latest first. */
  async thread({ seq, row }: Ref, signal: AbortSignal): Promise<EarlierCall[]> {
    return (await get(...this.#at(`bodies/${seq}/${row}/thread`), signal)).json();
  }

  async body({ seq, row }: Ref, signal: AbortSignal): Promise<Body> {
    const response = await get(...this.#at(`bodies/${seq}/${row}`), signal);
    const bytes = await response.blob();
    const withheld = response.headers.get("Parley-Withheld")?.match(/[^\s,]+/g) ?? [];
    return { bytes, text: await bytes.text(), withheld };
  }
}
