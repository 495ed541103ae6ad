import { useEffect } from "preact/hooks";
import { AnotherToken, useMe } from "./Caller";
import { useTitle } from "./hooks";
import { navigate, queryString, type Route, senderFilters } from "./route";

/** Stands in for every page but usage, for a caller who may see nothing else. The list leads there. */
export function UsageOnly({ route }: { route: Route }) {
  const { name } = useMe();
  const isList = !route.page && !route.conversation;
  const usage = queryString({ page: "usage", ...senderFilters(route) });
  useTitle("Usage only");
  useEffect(() => {
    if (isList) navigate(usage, "replace");
  }, [route]);
  if (isList) return null;
  return (
    <main class="centred" tabIndex={-1}>
      <div class="card nothing stack tight" role="alert">
        <h1>You cannot read conversations</h1>
        <p class="scope">
          {name} can see only usage, without titles or text. <AnotherToken />
        </p>
        <a href={usage}>Go to usage</a>
      </div>
    </main>
  );
}
