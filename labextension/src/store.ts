/** What the panel knows, as a fold over the kernel's messages. */

import type { ChangeList, Controls, Gauges, LiveText, PanelMessage, PressureChart, RefusedMessage, Row, TextPage } from "./protocol";

/** How many rows stay on the page, unless the reader asks for earlier ones. */
const ROWS = 30;
export const MOST_ROWS = 150;

export interface Known {
  gauges: Gauges | null;
  rows: Row[];
  room: number;
  chart: PressureChart | null;
  live: LiveText;
  changes: ChangeList | null;
  /** When the run would have begun by this browser's clock, which need not agree with the kernel's. */
  origin: number;
  controls: Controls | null;
  refusal: RefusedMessage | null;
  /** The saved output, as sanitized markup. */
  final: string;
  page: TextPage | null;
  /** Whether the kernel has died or been restarted. */
  isGone: boolean;
}

export const nothing: Known = {
  gauges: null,
  rows: [],
  room: ROWS,
  chart: null,
  live: { text: "", reasoning: "", output: "" },
  changes: null,
  origin: 0,
  controls: null,
  refusal: null,
  final: "",
  page: null,
  isGone: false,
};

export function learn(known: Known, message: PanelMessage | { type: "close page" | "kernel gone" }): Known {
  switch (message.type) {
    case "update":
      return {
        ...known,
        gauges: message.gauges ?? known.gauges,
        live: message.live ?? known.live,
        changes: message.changes ?? known.changes,
        rows: merged(known.rows, message.rows, known.room),
        chart: message.chart ?? known.chart,
        origin: Date.now() - 1000 * message.elapsed,
        controls: message.controls ?? known.controls,
        refusal: message.controls ? null : known.refusal,
      };
    case "rows": {
      const room = Math.min(MOST_ROWS, known.room + message.rows.length);
      return { ...known, room, rows: merged(known.rows, message.rows, room) };
    }
    case "page":
      return { ...known, page: message.page };
    case "refused":
      return { ...known, refusal: message };
    case "final":
      return { ...known, final: message.html };
    case "kernel gone":
      return { ...known, isGone: true };
    case "close page":
      return { ...known, page: null };
  }
}

/** Returns the newest unbroken stretch of rows. A fast run skips some, and a gap must not pass for a sequence. */
function merged(old: Row[], news: Row[], room: number): Row[] {
  const byIndex = new Map([...old, ...news].map((row) => [row.index, row]));
  const rows: Row[] = [];
  let row = byIndex.get(Math.max(...byIndex.keys()));
  for (; row && rows.length < room; row = byIndex.get(row.index - 1)) {
    rows.unshift(row);
  }
  return rows;
}
