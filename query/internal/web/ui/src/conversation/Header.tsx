import { useState } from "preact/hooks";
import type { Source } from "../api/source";
import type { Outline } from "../api/types";
import { isEmpty, usageBy } from "../api/usage";
import { useMe } from "../app/Caller";
import { queryString, type Route } from "../app/route";
import { Icon } from "../parts/Icon";
import { Marked } from "../parts/Marked";
import { isNamed } from "../parts/Sender";
import { SecretsMark, useSecretCount } from "../secrets/SecretsMark";
import { capitalised, count } from "../text/format";
import { date, span } from "../text/time";
import { usePriced } from "../usage/hooks";
import { Tokens } from "../usage/Tokens";
import { Report } from "./Report";

const meanings = {
  verified: "Every round and file is present and matches its digest.",
  incomplete: "Something is missing or cannot be read. What is shown was built from the rest.",
  mismatch: "Stored rounds or files contradict their digests. Do not rely on what is shown.",
  expired: "Every later round and file is present, and none contradicts its digest.",
};

/** What retention removed is no damage. */
function health({ summary, expired, problems }: Outline) {
  return { problems, state: expired && problems.length === 0 ? ("expired" as const) : summary.state };
}

interface Props {
  source: Source;
  route: Route;
  reload: () => void;
  /** Absent while secrets are revealed. */
  reveal?: () => void;
}

export function Header({ source, route, reload, reveal }: Props) {
  const me = useMe();
  const { keys, doubt } = useSecretCount(source);
  const { address, outline } = source;
  const { summary } = outline;
  const [toggled, setToggled] = useState<boolean>();
  const { state, problems } = health(outline);
  const open = toggled ?? state !== "verified";
  const subagents = outline.streams.filter((stream) => stream.role === "child").length;
  const people = new Map(source.senders.filter(isNamed).map(({ person, team }) => [person, team]));
  const projects = new Set(source.senders.flatMap(({ project }) => project || []));
  const hidden = Object.keys(summary.withheld).filter((name) => name !== "provider_bodies");
  return (
    <section class="conversation-head" aria-label="Conversation">
      <div class="title-row">
        <h1 class="cut">
          <Marked text={summary.title || address.conversation} />
        </h1>
        <button type="button" class={`badge ${state}`} aria-expanded={open} onClick={() => setToggled(!open)}>
          <Icon name={state === "verified" ? "check" : state === "expired" ? "clock" : "alert"} />
          {state === "expired" ? "beginning expired" : state}
          {problems.length > 0 && ` · ${count(problems.length, "problem")}`}
        </button>
        <span class="spacer" />
        {reveal && me.masking && me.can_reveal && (
          <button type="button" class="quiet" aria-label="Reveal secrets" onClick={reveal}>
            <Icon name="eye" />
            <span class="wide">Reveal secrets</span>
          </button>
        )}
        <a class="quiet" href={queryString({ page: "search", ...address })} aria-label="Search this conversation">
          <Icon name="search" />
          <span class="wide">Search this conversation</span>
        </a>
        <Report address={address} />
      </div>
      <p class="facts">
        {keys > 0 && (
          <span>
            <SecretsMark address={address} keys={keys} />
          </span>
        )}
        {[...people].map(([person, team]) => (
          <span key={person}>
            <a href={queryString({ person })}>{person}</a>{" "}
            {team && (
              <a class="tag" href={queryString({ team })}>
                {team}
              </a>
            )}
          </span>
        ))}
        {[...projects].map((project) => (
          <a key={project} href={queryString({ project })}>
            project {project}
          </a>
        ))}
        <a href={queryString({ service: address.service, instance: address.instance })}>
          {[address.service, address.instance].filter(Boolean).join(" / ")}
        </a>
        <span class="extent">{span(source.extent.from, source.extent.to)}</span>
        <span class="extent">{count(summary.talks, "talk")}</span>
        <span class="extent">{count(summary.steps, "step")}</span>
        {subagents > 0 && <span class="extent">{count(subagents, "subagent")}</span>}
        <Total source={source} route={route} />
        {hidden.length > 0 && <span>This server withholds {hidden.join(" and ")}</span>}
        {doubt && <a href={queryString({ page: "secrets", ...address })}>{doubt}</a>}
      </p>
      {open && <Verification source={source} reload={reload} />}
    </section>
  );
}

/** The cost of the whole conversation. It is read again whenever its talks' costs are, so that the two agree. */
function Total({ source, route }: Pick<Props, "source" | "route">) {
  const { address } = source;
  const { value, error } = usePriced(
    (signal) => usageBy(["service"], { ...address }, signal),
    [source, route.view === "cost" && queryString(route)],
  );
  if (error) return <span title={error.message}>cost unavailable</span>;
  if (!value) return null;
  const href = queryString({ ...address, view: "cost" });
  return (
    <>
      {isEmpty(value.total) ? (
        value.behind && <span>cost not counted yet</span>
      ) : (
        <a class="total" href={href}>
          <Tokens bill={value.total} suffix={value.behind ? "so far" : value.problems && "or more"} />
        </a>
      )}
      {value.prices.rejected && (
        <a href={href} title={value.prices.rejected.join("\n")}>
          <span class="tag bad">an edit of the prices was rejected</span>
        </a>
      )}
    </>
  );
}

function Verification({ source, reload }: { source: Source; reload: () => void }) {
  const { head, expired } = source.outline;
  const { state, problems } = health(source.outline);
  return (
    <div class={`verification ${state}`}>
      <p>
        {expired &&
          `Retention removed the beginning of this conversation on ${date(expired.at)}, and it went on later. `}
        {meanings[state]}{" "}
        {state === "incomplete" && (
          <button type="button" class="inline" onClick={reload}>
            Check again
          </button>
        )}
      </p>
      {problems.length > 0 && (
        <ul>
          {problems.map((problem, i) => (
            <li key={i}>{capitalised(problem)}</li>
          ))}
        </ul>
      )}
      <p class="muted">
        Conversation <code>{source.address.conversation}</code> at round {head.round}, digest{" "}
        <code>{head.digest || "none"}</code>
      </p>
    </div>
  );
}
