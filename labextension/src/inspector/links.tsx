/** Where a tab can lead. */

import type { PageRequest, Reference } from "../protocol";
import type { Ask } from "./asking";

/** What a tab knows of its run, and can do in it. `unit` is what a frame is called. */
export interface TabContext {
  ask: Ask;
  run: string;
  unit: string;
  isLive: boolean;
  read: (request: PageRequest) => void;
  turn: (page: number) => void;
  go: (number: number, page?: number) => void;
}

export function Open({ label, at, read }: { label: string; at: Reference; read: TabContext["read"] }) {
  return (
    <button class="jz-link" onClick={() => read({ type: "read", reference: at, offset: 0 })}>
      {label}
    </button>
  );
}
