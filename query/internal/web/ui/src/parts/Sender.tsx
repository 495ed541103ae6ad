import type { Row } from "../api/types";

type Sender = Pick<Row, "service" | "instance" | "person" | "team">;

/** Whether the people file names the sender's person. If not, the server gives the instance. */
export const isNamed = ({ person, instance, team }: Sender) => person !== instance || !!team;

/** What tells the senders of one person apart. The instance is first, since a narrow column cuts the end. */
const machine = ({ service, instance, person }: Sender) => (person === instance ? service : `${instance} · ${service}`);

export function SenderLine({ of }: { of: Sender }) {
  return (
    <span class="cut sub">
      {of.person} · {machine(of)}
    </span>
  );
}

export function SenderCell({ of }: { of: Sender }) {
  return (
    <td class="sender">
      <span class="cut">{of.person}</span>
      <span class="cut sub">{machine(of)}</span>
    </td>
  );
}
