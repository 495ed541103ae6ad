import { render } from "preact";
import { App } from "./app/App";
import { watchSignOuts } from "./app/session";

watchSignOuts();
render(<App />, document.body);
