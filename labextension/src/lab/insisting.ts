import type { MagicOutcome } from "./magics";

const MOST_TRIES = 4;
const PAUSE = 300; // milliseconds

/** Sends a request again if it was dropped unrun. A halted run has its buttons just before its cell raises, which drops all that waits. */
export async function insisting(send: () => Promise<MagicOutcome>): Promise<MagicOutcome> {
  let outcome = await send();
  for (let tries = 1; tries < MOST_TRIES && outcome.failed && !outcome.error; tries++) {
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
    outcome = await send();
  }
  return outcome;
}
