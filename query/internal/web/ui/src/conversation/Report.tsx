import { get } from "../api/client";
import type { Address } from "../api/source";
import { Download } from "../parts/Actions";
import { zoneOf } from "../usage/report";

interface Props {
  address: Address;
  /** The id of one talk, and what its file is called. Without it, the report is of the conversation. */
  talk?: { id: string; name: string };
}

/** Saves the service's report. It leaves the page, so its secrets are masked even while the page reveals them. */
export function Report({ address: { conversation, ...sender }, talk }: Props) {
  const path = `conversations/${encodeURIComponent(conversation)}/markdown`;
  const read = async () => (await get(path, { ...sender, talk: talk?.id, timezone: zoneOf({}) })).text();
  return (
    <span class="report" title={`Download this ${talk ? "talk" : "conversation"} as Markdown`}>
      <Download key={talk?.id} name={`${conversation}${talk ? `-${talk.name}` : ""}.md`} content={read}>
        {talk ? "Download talk" : "Download all"}
      </Download>
    </span>
  );
}
