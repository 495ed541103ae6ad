// Short names for the answers of /api/v1. `npm run build` generates schema.d.ts from the
// service's openapi.yaml. That file leaves the asz.view format open, so the parts of a
// document that the page reads are declared here. Times are Unix milliseconds, and 0 is no time.
import type { components, operations } from "./schema";

type Schemas = components["schemas"];

type Answer<Operation extends keyof operations> = operations[Operation]["responses"][200]["content"] extends {
  "application/json": infer Body;
}
  ? Body
  : never;

/** An answer whose open parts are narrowed to what the page reads of them. */
type Narrowed<Whole, Parts extends Partial<Record<keyof Whole, unknown>>> = Omit<Whole, keyof Parts> & Parts;

export type ProblemDocument = components["responses"]["Problem"]["content"]["application/problem+json"];
export type Services = Answer<"listServices">;
export type EarlierCall = Answer<"getThread">[number];
export type Me = Answer<"getMe">;
export type Listing = Answer<"listConversations">;
export type Row = Schemas["Conversation"];
export type Hits = Answer<"search">;
export type Hit = Schemas["Hit"];
export type Excerpt = Schemas["Excerpt"];
export type Tools = Answer<"listTools">;
export type History = Answer<"getHistory">;
export type PathChange = Schemas["Change"];
export type Secrets = Answer<"listSecrets">;
export type Secret = Schemas["Secret"];
export type SecretPlace = Schemas["SecretPlace"];
export type Range = Answer<"readRange">;
export type Calls = Answer<"getCalls">;
export type Call = Schemas["Call"];
export type UsageReport = Answer<"getUsage">;
export type UsageRow = Schemas["UsageRow"];
export type Bill = Schemas["Bill"];

/** An answer from the index. */
export type Indexed = { behind: Schemas["Behind"]; problems?: Schemas["LeftOut"] };

/** An answer with costs. */
export type Priced = Indexed & { prices: Schemas["Prices"] };

export type Dimension = Exclude<keyof UsageRow, keyof Bill | "key" | "title" | "expired" | "unreadable">;

export type Outline = Narrowed<
  Answer<"getOutline">,
  {
    summary: Summary;
    streams: Stream[];
    segments: { id: string; talks: number; from: number; to: number }[];
    talks: ViewNode[];
    loose: ViewNode[];
    workspace_changes: Change[];
  }
>;

export type TalkPage = Narrowed<
  Answer<"getTalk">,
  { talk: ViewNode; workspace_changes: Change[]; tool_executions: Execution[] }
>;

export interface Ref {
  seq: number;
  row: number;
  block?: number;
}

export interface Usage {
  in?: number;
  out?: number;
  cache_read?: number;
  cache_write?: number;
}

/** Content that the sender left out on purpose. */
export interface Dropped {
  what: string;
  bytes: number;
  why?: string;
}

/** A node of an asz.view document. */
export interface ViewNode {
  id: string;
  kind: string;
  parent?: string;
  stream?: string;
  at: number;
  ref?: Ref;
  refs?: Ref[];
  attrs?: unknown;
  text?: string;
  state?: string;
  bytes?: number;
  usage?: Usage;
  flags?: string[];
  dropped?: Dropped[];
  label?: string;
  reply?: string;
  steps?: number;
  tools?: number;
  from?: number;
  to?: number;
  child?: boolean;
  name?: string;
  failed?: boolean;
  result?: string;
  result_state?: string;
  result_bytes?: number;
  request_to_result_ms?: number;
  duration_ms?: number;
  provider_bodies?: { role: "request" | "response"; ref: Ref }[];
  children?: ViewNode[];
}

export interface Stream {
  name: string;
  role: string;
  label: string;
  steps: number;
  talk: string;
  opened_by: { step: string; stream: string; talk: string }[];
}

export interface Summary {
  title: string;
  state: "verified" | "incomplete" | "mismatch";
  problems: string[];
  talks: number;
  steps: number;
  rounds: number;
  provider_bodies: number;
  from: number;
  to: number;
  withheld: Record<string, number>;
}

export interface Hunk {
  old_start: number;
  new_start: number;
  lines: string[] | null;
}

export interface ChangedFile {
  path: string;
  operation: string;
  diff: string;
  attribution?: string;
  additions: number | null;
  deletions: number | null;
  hunks?: Hunk[];
}

export interface Change {
  step: string;
  ref: Ref;
  root?: { path: string };
  id: string;
  captured_by: string;
  tool_name?: string;
  time: string;
  basis: string;
  coverage?: string;
  gaps?: string[];
  /** More than the list holds if the record was cut. Null if it is not known. */
  changed_files: number | null;
  changes: ChangedFile[] | null;
}

export interface Execution {
  step: string;
  id: string;
  server?: { name: string };
  duration_ms?: number;
  outcome: string;
}
