// What the usage page calls each bar and row, and where it leads.
import type { Dimension, UsageRow } from "../api/types";
import { deleted, none } from "../api/usage";
import { queryString } from "../app/route";
import { capitalised } from "../text/format";
import type { BillRow } from "./BillTable";
import { type Days, dateName, daysOf, overlap } from "./days";
import { type Report, withRange } from "./report";
import { modelName } from "./Tokens";

type Group = Partial<Pick<UsageRow, Dimension>>;
type Context = Pick<Report, "route" | "zone" | "from" | "to">;

/** The report's link, narrowed to a group. Its days are the same for a reader in any zone. */
function narrowed({ route, zone, from, to }: Context, by: Dimension[], group: Group) {
  const dates = [group.day, group.month].filter((date) => date !== undefined);
  const range = dates.reduce<Days>((range, date) => overlap(range, daysOf(date)), { from, to });
  const names = by.filter((name) => name !== "day" && name !== "month").map((name) => [name, group[name] || none]);
  const link = { ...(dates.length > 0 ? withRange(route, range) : route), ...Object.fromEntries(names) };
  return { range, link: { ...link, timezone: zone } };
}

/** A link to a group's conversations, by what they cost in it. */
export function behind(report: Context, by: Dimension[], group: Group): string {
  return queryString({ ...narrowed(report, by, group).link, groupBy: "conversation" });
}

function destination(report: Context, by: Dimension[], row: UsageRow): Pick<BillRow, "href" | "note"> {
  // Rows by conversation are divided by service, so these can come more than once.
  const closed = (why: string) => ({ note: by.includes("conversation") ? `${row.service} · ${why}` : why });
  if (by.some((name) => row[name] === deleted)) return closed("Deleted: only the usage is kept, so nothing opens.");
  if (!by.includes("conversation")) return { href: behind(report, by, row) };
  if (!row.conversation) return closed("No round names them yet, so they do not open.");
  if (row.expired) return closed("Expired: retention kept only its usage, so it does not open.");
  const { range, link } = narrowed(report, [...by, "service"], row);
  if (row.unreadable) {
    return {
      href: queryString({ ...link, groupBy: "day,model" }),
      note: `${row.service} · you can see only its usage`,
    };
  }
  const { service, instance, conversation, model } = link;
  const timezone = range.from || range.to ? report.zone : undefined;
  return {
    href: queryString({ service, instance, conversation, view: "cost", model, ...range, timezone }),
    note: row.title ? `${service} · ${conversation}` : service,
  };
}

function nameIn(dimension: Dimension, row: UsageRow): string {
  const value = row[dimension] ?? "";
  if (dimension === "conversation") return row.title || value || "Sessions with no round";
  if (dimension === "model") return modelName(value);
  return dimension === "day" || dimension === "month" ? dateName(value) : value || none;
}

export function tableOf(report: Context, by: Dimension[], rows: UsageRow[]) {
  // A conversation comes first, since the first name is the link.
  const columns = by.includes("conversation") ? [...new Set<Dimension>(["conversation", "person", ...by])] : by;
  return {
    headings: columns.map(capitalised),
    rows: rows.map((row) => ({
      names: columns.map((dimension) => nameIn(dimension, row)),
      bill: row,
      ...destination(report, by, row),
    })),
  };
}
