import { getJSON } from "../api/client";
import type { Address } from "../api/source";
import type { Me } from "../api/types";
import { AnotherToken, useMe } from "../app/Caller";
import { useLoad, useTitle } from "../app/hooks";
import { Hint } from "../parts/Hint";
import { Pending } from "../parts/Status";

export interface Loss {
  /** The server's words. */
  detail: string;
  /** Whether the reader had it on screen. */
  wasOpen: boolean;
}

/** Stands in place of a conversation that the server does not give. */
export function Gone({ address, loss, retry }: { address: Address; loss: Loss; retry: () => void }) {
  useTitle(address.conversation);
  return (
    <main class="centred" tabIndex={-1}>
      <div class="card nothing stack tight" role="alert">
        <h1>This conversation {loss.wasOpen ? "is no longer available" : "was not found"}</h1>
        {loss.wasOpen ? <WhyLost /> : <Hint text={loss.detail} />}
        <p>
          <button type="button" class="button" onClick={retry}>
            Try again
          </button>{" "}
          <a class="button" href="?">
            All conversations
          </a>
        </p>
      </div>
    </main>
  );
}

/** The server answers alike for what is removed and what is out of scope. The reader's own rights tell them apart. */
function WhyLost() {
  const before = useMe().scope;
  const me = useLoad((signal) => getJSON<Me>("me", {}, signal), []);
  if (!me.value) return <Pending of={me} />;
  const { scope } = me.value;
  if (!scope) return <p>It was deleted, or retention removed it, while you had it open.</p>;
  return (
    <>
      <p>
        {scope === before
          ? "It was deleted, retention removed it, or its sender has left your scope."
          : "Your rights have changed since you opened this page."}
      </p>
      <p class="scope">
        Now {scope}. <AnotherToken />
      </p>
    </>
  );
}
