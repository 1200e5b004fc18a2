// Asks for the first answers while the rest of the page's modules load.
import { ask } from "./api.js";
import { selection } from "./state.js";

for (const answer of [ask("samples", selection()), ask("status"), ask("sources")]) answer.catch(() => {});
