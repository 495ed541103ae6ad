import { useState } from "preact/hooks";
import { titleOf } from "../api/source";
import type { Secret, SecretPlace } from "../api/types";
import { useLoad } from "../app/hooks";
import { type Params, queryString } from "../app/route";
import { Icon, type IconName } from "../parts/Icon";
import { Marked } from "../parts/Marked";
import { SenderLine } from "../parts/Sender";
import { kinds, origin } from "../search/HitList";
import { count, number } from "../text/format";
import { markerOf } from "../text/markers";
import { clock, date } from "../text/time";

/** Each conversation that is drawn asks for its title. */
const conversationsAtOnce = 10;

const names = new Map<string, [name: string, icon: IconName]>([
  ...kinds,
  ["request", ["Prompt", "model"]],
  ["response", ["Model's response", "model"]],
  ["record", ["Record", "file"]],
  ["file", ["File, outside its records", "file"]],
]);

/** Where a key stands, by conversation. */
export function Places({ secret, here }: { secret: Secret; here: Params }) {
  const [shown, setShown] = useState(conversationsAtOnce);
  const groups = [...Map.groupBy(secret.places, origin)];
  const partial = secret.places.length < secret.place_count;
  // Narrowed to one conversation, the answer has room for more of its places.
  const narrowed = partial && groups.length > 1 ? { ...here, fingerprint: secret.fingerprint } : undefined;
  return (
    <>
      {groups.slice(0, shown).map(
        ([key, places]) =>
          places[0] && (
            <section key={key} class="places">
              <Heading of={places[0]} narrowed={narrowed} />
              {places.map((place, i) => (
                <Place key={i} place={place} mark={markerOf(secret)} />
              ))}
            </section>
          ),
      )}
      {groups.length > shown && (
        <button type="button" class="button" onClick={() => setShown(shown * 4)}>
          Show more ({count(groups.length - shown, "conversation")} left)
        </button>
      )}
      {partial && (
        <p class="sub">
          These are {number(secret.places.length)} of {count(secret.place_count, "place")}. Set <b>Until</b> for earlier
          ones.
        </p>
      )}
    </>
  );
}

function Heading({ of, narrowed }: { of: SecretPlace; narrowed?: Params }) {
  const { service, instance, conversation, session } = of;
  const title = useLoad(async (signal) => conversation && titleOf({ service, instance, conversation }, signal), []);
  return (
    <header>
      <h2 class="cut">
        <Marked text={title.value || (conversation ?? `Session ${session}`)} />
      </h2>
      <SenderLine of={of} />
      {conversation === null && (
        <p class="sub">No round names this session yet, so there is no conversation to open.</p>
      )}
      {conversation !== null && narrowed && (
        <a class="sub" href={queryString({ ...narrowed, service, instance, conversation })}>
          Only this conversation
        </a>
      )}
    </header>
  );
}

function Place({ place, mark }: { place: SecretPlace; mark: string }) {
  const { service, instance, conversation, session, seq, row, time } = place;
  const [name, icon] = names.get(place.in) ?? [place.in, "note"];
  const content = (
    <>
      <Icon name={icon} />
      <span>{name}</span>
      <span class="cut sub">{seq > 0 && (row > 0 ? `record ${row} of file ${seq}` : `file ${seq}`)}</span>
      <time class="took">{time ? `${date(time)}, ${clock(time)}` : "No time"}</time>
    </>
  );
  if (conversation === null) return <div class="key-place">{content}</div>;
  const record = row > 0 ? { session, seq, row, mark } : {};
  return (
    <a class="key-place" href={queryString({ service, instance, conversation, ...record })}>
      {content}
    </a>
  );
}
