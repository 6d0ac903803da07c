/** What the inspector asks, and what `jazz_nb/views/inspector/` answers. Frames and pages count from 1 and 0. */

import type { Card, Entry, Gauges, Html, NoticeRow, Page, Reading, Row } from "../protocol";

export interface Lane {
  title: string;
  count: number;
  marks: number[];
}

export interface Overview {
  card: Card;
  version: number;
  count: number;
  /** What a frame is called. Sub-agents count their own iterations, so with them the two differ. */
  unit: "iteration" | "request";
  pressure: number[];
  threshold: number;
  spent: number[];
  priced: boolean;
  lanes: Lane[];
}

export interface Excerpt {
  text: string;
  characters: number;
  whole: boolean;
}

export interface Calls {
  tab: "calls";
  rows: Row[];
  answer: {
    html: Html;
    whole: boolean;
    notices: Pick<NoticeRow, "tone" | "title" | "text">[];
    /** Where each step is shown that a figure leads to. */
    places: Record<string, { number: number; page: number }>;
  } | null;
}

export interface Sent {
  tab: "sent";
  messages: (Excerpt & { number: number; role: string; line: string; pressure: boolean })[];
  count: number;
  tools: number;
  may_call_tools: boolean;
}

export interface Summaries {
  tab: "summary";
  count: number;
  /** The frames that the neighbouring ones follow. */
  earlier: number | null;
  later: number | null;
  summary: {
    number: number;
    after: number;
    turns: number;
    trimmed: boolean;
    restored: number;
    lost: number;
    replaced: Excerpt;
    written: Excerpt;
    identifiers: Excerpt;
  } | null;
}

export type Frame = (Calls | Sent | Summaries) & {
  number: number;
  /** The root agent's, and then each sub-agent's down to the one that asked. */
  iterations: number[];
  gauges: Gauges | null;
  spent: string;
  elapsed: string;
  /** The nearest frames in which a guard fired. */
  previous: number | null;
  next: number | null;
  page: number;
  pages: number;
};

export type Tab = Frame["tab"];

export type Question =
  | { type: "start" }
  | { type: "runs"; page: number }
  | ({ run: string } & (
      | { type: "overview" }
      | { type: "frame"; number: number; tab: Tab; page: number }
      | { type: "export"; suffix: string }
      | Reading
    ));

export interface Answers {
  start: { run: string | null };
  runs: { entries: Entry[]; pages: number };
  overview: Overview;
  frame: Frame;
  export: { name: string };
  read: Page;
  find: Page;
}
