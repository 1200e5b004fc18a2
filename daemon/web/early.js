// Asks for the first answers while the rest of the page's modules load.
import { ALL_THREADS, askEarly } from "./api.js";
import { get, selection } from "./state.js";

askEarly("samples", selection());
askEarly("status");

// A recording's window is fixed, so its threads need not wait for its samples.
askEarly("sources").then((answer) => {
  const isWhole = answer?.sources.length && !get("since") && !get("until");
  if (isWhole && get("view") === "threads") askEarly("threads", { ...selection(), ...ALL_THREADS });
});
