// What must be said beside figures of cost.
import type { Bill, Priced } from "../api/types";
import { Notice } from "../parts/Status";
import { omissions } from "./Tokens";

export function Rejected({ prices }: Pick<Priced, "prices">) {
  return (
    <>
      {prices.rejected?.map((reason) => (
        <Notice key={reason} icon="alert">
          <b>An edit of the prices was rejected,</b> so the earlier prices apply: {reason}
        </Notice>
      ))}
    </>
  );
}

/** Why the figures of an answer may be short or out of date. */
export function Doubts({ of }: { of: Priced }) {
  return (
    <>
      {of.behind && <Notice icon="clock">The index is behind, so the newest calls are not counted yet.</Notice>}
      {of.problems?.map((problem) => (
        <Notice key={problem} icon="alert">
          Not counted: {problem}.
        </Notice>
      ))}
      <Rejected prices={of.prices} />
    </>
  );
}

export function Omissions({ bill, prices }: Pick<Priced, "prices"> & { bill: Bill }) {
  const sentences = omissions(bill);
  if (sentences.length === 0) return null;
  return (
    <Notice>
      {bill.lower_bound && <b>A cost with a + is a lower bound. </b>}
      {sentences.join(" ")}
      {!prices.id && (
        <>
          {" "}
          Prices come from the query service's <code>--prices-file</code>.
        </>
      )}
    </Notice>
  );
}

export function Assumptions({ prices }: Pick<Priced, "prices">) {
  return (
    <p class="sub assumptions">
      Cost is an estimate from the server's prices file, in that file's currency.{" "}
      {prices.notes?.map((note) => note.replace(/\.?$/, ".")).join(" ")}
    </p>
  );
}
