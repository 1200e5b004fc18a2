// Asks for the first answers while the rest of the page's modules load.
import { ALL_THREADS, ask } from "./api.js";
import { get, selection } from "./state.js";

for (const answer of [ask("samples", selection()), ask("status"), ask("sources")]) answer.catch(() => {});

// A recording's window is fixed, so its threads need not wait for its samples.
if (get("view") === "threads") {
  ask("sources").then(({ sources }) => sources.length && ask("threads", { ...selection(), ...ALL_THREADS })).catch(() => {});
}
