// The filters by who sent a conversation, and for which project.
import { getJSON } from "../api/client";
import type { Services, UsageRow } from "../api/types";
import { none } from "../api/usage";
import { useMe } from "../app/Caller";
import { useLoad } from "../app/hooks";
import { Choice, type Filtering } from "./Fields";

type Named = Pick<UsageRow, "service" | "instance" | "person" | "team" | "project">;

const namesIn = (known?: Services): Named[] => [
  ...(known?.services.flatMap(({ name, instances }) => instances.map((instance) => ({ service: name, instance }))) ??
    []),
  ...(known?.people?.map(({ name, team }) => ({ person: name, team })) ?? []),
  ...(known?.projects?.map((project) => ({ project })) ?? []),
];

/** Offers the senders that the caller can read, and those billed, since usage may reach further. */
export function SenderFields({ route, set, billed = [] }: Filtering & { billed?: Named[] }) {
  const { can_read, has_people } = useMe();
  const known = useLoad(async (signal) => (can_read ? getJSON<Services>("services", {}, signal) : undefined), []).value;
  const all = [
    ...namesIn(known),
    ...billed.map((row) => ({ ...row, team: row.team || none, project: row.project || none })),
  ];
  const options = (name: keyof Named, among = all) => among.flatMap((named) => named[name] ?? []).sort();
  const members = all.filter(({ team }) => !route.team || team?.toLowerCase() === route.team.toLowerCase());
  const ofService = all.filter(({ service }) => !route.service || service === route.service);
  return (
    <>
      {/* A filter that a link has set is shown in any case, so that it can be lifted. */}
      {(has_people || route.person || route.team) && (
        <>
          <Choice
            label="Team"
            name="team"
            value={route.team}
            options={options("team")}
            onChange={(team) => set({ team, person: undefined })}
          />
          <Choice
            label="Person"
            name="person"
            value={route.person}
            options={options("person", members)}
            onChange={(person) => set({ person })}
          />
        </>
      )}
      <Choice
        label="Project"
        name="project"
        value={route.project}
        options={options("project")}
        onChange={(project) => set({ project })}
      />
      <Choice
        label="Service"
        name="service"
        value={route.service}
        options={options("service")}
        onChange={(service) => set({ service, instance: undefined })}
      />
      <Choice
        label="Instance"
        name="instance"
        value={route.instance}
        options={options("instance", ofService)}
        onChange={(instance) => set({ instance })}
      />
    </>
  );
}
