// The filters by who sent a conversation.
import { useRef } from "preact/hooks";
import { getJSON } from "../api/client";
import type { Row, Services } from "../api/types";
import { useMe } from "../app/Caller";
import { useLoad } from "../app/hooks";
import { Choice, type Filtering, TextField } from "./Fields";

type Sender = Pick<Row, "service" | "instance">;

const sendersOf = (known?: Services): Sender[] =>
  known?.services.flatMap(({ name, instances }) => instances.map((instance) => ({ service: name, instance }))) ?? [];

/** All the senders that were ever given. A filter narrows a bill, and must not take the other choices away. */
function useSeen(senders: Sender[]): Sender[] {
  const seen = useRef(new Map<string, Sender>()).current;
  for (const sender of senders) seen.set(JSON.stringify([sender.service, sender.instance]), sender);
  return [...seen.values()];
}

/** Offers the senders that the caller can read, and those billed, since usage may reach further. */
export function SenderFields({ route, set, billed = [] }: Filtering & { billed?: Sender[] }) {
  const { can_read, has_people } = useMe();
  const known = useLoad(async (signal) => (can_read ? getJSON<Services>("services", {}, signal) : undefined), []).value;
  const senders = useSeen([...sendersOf(known), ...billed]);
  const ofService = senders.filter(({ service }) => !route.service || service === route.service);
  // A filter that a link has set is shown in any case, so that it can be lifted.
  const byPeople = has_people || route.person || route.team;
  return (
    <>
      {byPeople &&
        (can_read ? (
          <PeopleChoices route={route} set={set} people={known?.people} />
        ) : (
          <PeopleNames route={route} set={set} />
        ))}
      <Choice
        label="Service"
        name="service"
        value={route.service}
        options={senders.map(({ service }) => service).sort()}
        onChange={(service) => set({ service, instance: undefined })}
      />
      <Choice
        label="Instance"
        name="instance"
        value={route.instance}
        options={ofService.map(({ instance }) => instance).sort()}
        onChange={(instance) => set({ instance })}
      />
    </>
  );
}

function PeopleChoices({ route, set, people = [] }: Filtering & { people?: Services["people"] }) {
  const members = people.filter(({ team }) => !route.team || team?.toLowerCase() === route.team.toLowerCase());
  return (
    <>
      <Choice
        label="Team"
        name="team"
        value={route.team}
        options={people.flatMap(({ team }) => team ?? []).sort()}
        onChange={(team) => set({ team, person: undefined })}
      />
      <Choice
        label="Person"
        name="person"
        value={route.person}
        options={members.map(({ name }) => name)}
        onChange={(person) => set({ person })}
      />
    </>
  );
}

/** For a caller who may not list the people, and so types a name. */
function PeopleNames({ route, set }: Filtering) {
  return (
    <>
      <TextField label="Team" hint="All" value={route.team} onChange={(team) => set({ team })} />
      <TextField label="Person" hint="All" value={route.person} onChange={(person) => set({ person })} />
    </>
  );
}
