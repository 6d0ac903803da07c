import assert from "node:assert/strict";
import { test } from "node:test";
import type { Controls, PanelMessage, Row, TextPage, UpdateMessage } from "./protocol";
import { type Known, learn, MOST_ROWS, nothing } from "./store";

const CONTROLS: Controls = { interactive: true, question: null, call: [], inquiry: null, asked: 0, queued: [], answer: null, stopping: false };

function range(from: number, to: number): number[] {
  return Array.from({ length: to - from }, (_, offset) => from + offset);
}

function rows(from: number, to: number, html = ""): Row[] {
  return range(from, to).map((index) => ({ shape: "remark", index, depth: 0, is_cut: false, html, reasoning: "" }));
}

function update(parts: Partial<UpdateMessage>): UpdateMessage {
  return { type: "update", rows: [], elapsed: 0, gauges: null, chart: null, live: null, changes: null, controls: null, ...parts };
}

function after(...messages: PanelMessage[]): Known {
  return messages.reduce(learn, nothing);
}

function indexes(known: Known): number[] {
  return known.rows.map((row) => row.index);
}

test("an update keeps the parts that it does not have", () => {
  const live = { text: "Nearly", reasoning: "", output: "" };
  const known = after(update({ live, rows: rows(0, 2) }), update({ controls: CONTROLS }));
  assert.deepEqual([known.live, known.controls, indexes(known)], [live, CONTROLS, [0, 1]]);
});

test("a row that changed is replaced in its place", () => {
  const known = after(update({ rows: rows(0, 3) }), update({ rows: rows(1, 2, "new") }));
  assert.deepEqual(known.rows, [...rows(0, 1), ...rows(1, 2, "new"), ...rows(2, 3)]);
});

test("only the newest thirty rows stay", () => {
  assert.deepEqual(indexes(after(update({ rows: rows(0, 25) }), update({ rows: rows(25, 50) }))), range(20, 50));
});

test("the rows before a gap are dropped", () => {
  assert.deepEqual(indexes(after(update({ rows: rows(0, 5) }), update({ rows: rows(7, 9) }))), [7, 8]);
});

test("earlier rows get room of their own, up to a limit", () => {
  const newest = update({ rows: rows(470, 500) });
  assert.deepEqual(indexes(after(newest, { type: "rows", rows: rows(440, 470) })), range(440, 500));
  assert.deepEqual(indexes(after(newest, { type: "rows", rows: rows(0, 470) })), range(500 - MOST_ROWS, 500));
});

test("a refusal stays until the controls change", () => {
  const refusal: PanelMessage = { type: "refused", text: "No.", request: { type: "stop" } };
  assert.equal(after(refusal, update({ rows: rows(0, 1) })).refusal, refusal);
  assert.equal(after(refusal, update({ controls: CONTROLS })).refusal, null);
});

test("the run's start is worked out from this browser's clock", (context) => {
  context.mock.method(Date, "now", () => 100_000);
  assert.equal(after(update({ elapsed: 40 })).origin, 60_000);
});

test("a page stays open through updates, until it is closed", () => {
  const reference = { kind: "result", name: "r1" } as const;
  const page: TextPage = { reference, title: "r1", text: "word", start: 0, size: 10, total: 4, search: null };
  const known = after({ type: "page", page }, update({}));
  assert.equal(known.page, page);
  assert.equal(learn(known, { type: "close page" }).page, null);
});

test("the last message brings the saved output", () => {
  assert.equal(after({ type: "final", status: "Done", html: "<p>Over.</p>" }).final, "<p>Over.</p>");
});
