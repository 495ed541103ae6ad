import { useMe } from "../app/Caller";
import { Hint } from "../parts/Hint";
import { Verbatim } from "../parts/Value";

/** Shows how to push. With a scope, the store may not be empty. */
export function Welcome({ scope }: { scope?: string }) {
  return (
    <main class="centred" tabIndex={-1}>
      <div class="card welcome">{scope ? <OutOfScope scope={scope} /> : <HowToPush />}</div>
    </main>
  );
}

function OutOfScope({ scope }: { scope: string }) {
  return (
    <>
      <h1>No conversations that you can read</h1>
      <Hint text={scope} />
      <p class="muted">
        One within your scope appears here as soon as it is pushed. Whoever runs Parley can give you an address and a
        token to push with, and check that your machine counts as yours.
      </p>
    </>
  );
}

const isLocal = (address: string) => /^(\w+:\/\/)?(localhost|127\.[\d.]+|\[::1\])(:|$)/.test(address);

function HowToPush() {
  // Ingest is another service, whose addresses this one knows only if it was told.
  const { push_url: url, push_grpc_addr: grpc } = useMe();
  return (
    <>
      <h1>No conversations yet</h1>
      <p class="muted">
        Each appears here when it is pushed.
        {!(url && grpc) && " This server was not told where the ingest service listens: ask whoever runs Parley."}
        {url && isLocal(url) && !isLocal(location.host) && " These addresses work on the machine that runs Parley."}
      </p>
      <h2>From the AI Sessionizer</h2>
      <p>
        Add this to its configuration, then run <code>asz push</code>.
      </p>
      <Verbatim text={`export:\n  otlp:\n    endpoint: "${grpc ?? "HOST:GRPC_PORT"}"`} />
      <h2>From a storage root on disk</h2>
      <Verbatim text={`parley push DIR --endpoint ${url ?? "http://HOST:HTTP_PORT"}`} />
      <h2>Or look at samples first</h2>
      <Verbatim text="parley up --demo" />
    </>
  );
}
