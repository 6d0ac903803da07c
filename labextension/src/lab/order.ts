/** The order of the sidebar's cards. The server's is by urgency, and following it blindly would move buttons. */

import type { ListedRun } from "../protocol";

/** A run that asks keeps its place before those that began to ask later. */
export function queued(shown: ListedRun[], fresh: ListedRun[]): ListedRun[] {
  const waiting = shown.filter(asks).flatMap(({ id }) => fresh.filter((run) => run.id === id && asks(run)));
  return [...waiting, ...fresh.filter((run) => !waiting.includes(run))];
}

/** Under the pointer every card keeps its place, even if it is listed no more. New ones come last. */
export function inPlace(shown: ListedRun[], fresh: ListedRun[]): ListedRun[] {
  return [...new Map([...shown, ...fresh].map((run) => [run.id, run])).values()];
}

function asks(run: ListedRun): boolean {
  if ("error" in run) return false;
  return run.status === "awaiting_approval" ? Boolean(run.controls.question) : run.live && Boolean(run.controls.inquiry);
}
