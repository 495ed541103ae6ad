import { useEffect, useRef, useState } from "preact/hooks";
import { checkToken, hasStatus, type Problem } from "../api/client";
import { forgetToken, saveToken, token } from "../api/token";
import type { Me } from "../api/types";
import { Icon } from "../parts/Icon";
import { useTitle } from "./hooks";
import { queryString } from "./route";

interface Props {
  /** Whom the server admitted when the page opened, if anyone. */
  me?: Me;
  /** Absent if the reader came here by choice, and may cancel. */
  refusal?: Problem;
  cancel?: () => void;
}

function headingOf({ me, refusal }: Props): string {
  if (!refusal) return "Enter another token";
  const { signed_in, sign_in } = refusal.document ?? {};
  if (signed_in) return `${signed_in} has no access`;
  if (me?.signed_in) return "Your session has ended";
  return sign_in ? "Sign in to Parley" : "This server needs a token";
}

/** Offers sign-on and asks for a token in place of the page, whose URL stays as it was. */
export function SignInPage(props: Props) {
  const { me, refusal, cancel } = props;
  const { sign_in, signed_in } = (refusal ? refusal.document : me) ?? {};
  const signIn = !signed_in && sign_in;
  const heading = headingOf(props);
  useTitle(heading);
  // The refusal of a token is shown at its field. Someone who has shown nothing yet needs no reason.
  const ofToken = token() ? refusal : undefined;
  const reason = !ofToken && refusal?.status === 403 && refusal.message;
  return (
    <main class="centred" tabIndex={-1}>
      <div class="card sign-in">
        <Icon name="lock" />
        <h1>{heading}</h1>
        {reason && <p role="alert">The server says: {reason}.</p>}
        {signIn && (
          // A token would outrank the session.
          <a
            class="button primary"
            href={signIn + queryString({ return: location.search + location.hash })}
            onClick={forgetToken}
            onAuxClick={forgetToken}
          >
            Sign in
          </a>
        )}
        {signIn || signed_in ? (
          <p class="muted or">Or enter a token, if you have one.</p>
        ) : (
          <p class="muted">Ask whoever runs Parley for one.</p>
        )}
        <TokenForm primary={!signIn} refusal={ofToken} />
        {cancel && (
          <button type="button" class="quiet" onClick={cancel}>
            Cancel
          </button>
        )}
      </div>
    </main>
  );
}

/** Saves a token only once the server admits it, so that a slip does not cost the one in use. */
function TokenForm({ primary, refusal }: { primary: boolean; refusal?: Problem }) {
  const field = useRef<HTMLInputElement>(null);
  const [remember, setRemember] = useState(false);
  const [failure, setFailure] = useState<Error>();
  const [checking, setChecking] = useState(false);
  useEffect(() => {
    if (primary) field.current?.focus();
  }, []);
  const submit = async (event: Event) => {
    event.preventDefault();
    if (checking || !field.current) return;
    const entered = field.current.value.trim();
    setChecking(true);
    try {
      await checkToken(entered);
      saveToken(entered, remember);
      // Nothing that was read before stays in memory.
      location.reload();
    } catch (error) {
      if (field.current && hasStatus(error, 401, 403)) field.current.value = "";
      setFailure(error as Error);
      setChecking(false);
    }
  };
  const shown = checking ? undefined : (failure ?? refusal);
  return (
    <form class="stack" onSubmit={submit} aria-busy={checking}>
      <label class="field">
        Token
        <input
          ref={field}
          name="token"
          type="password"
          autocomplete="current-password"
          required
          pattern=" *[!-~][ -~]*"
          title="A token is printable ASCII"
        />
      </label>
      {shown && (
        <p class="bad" role="alert">
          That token {hasStatus(shown, 401, 403) ? "was refused" : "could not be checked"}: {shown.message}
        </p>
      )}
      <label class="check">
        <input type="checkbox" checked={remember} onChange={() => setRemember(!remember)} />
        Remember it in this browser
      </label>
      <button type="submit" class={primary ? "button primary" : "button"}>
        Continue
      </button>
    </form>
  );
}
