/** What can be seen of one iteration. */

import { Notice, Rows } from "../components/rows";
import { plural } from "../components/status";
import type { Reading } from "../protocol";
import { Go, Pages } from "./buttons";
import type { Calls, Excerpt, Frame, Sent, Summaries, Tab } from "./protocol";

const TABS: [Tab, string][] = [
  ["calls", "What it did"],
  ["sent", "What it was sent"],
  ["summary", "Summary"],
];
const STEPS: Record<string, number> = { ArrowLeft: TABS.length - 1, ArrowRight: 1 };

interface Actions {
  read: (reading: Reading) => void;
  turn: (page: number) => void;
  go: (number: number, page?: number) => void;
}

export function TabBar({ tab, choose }: { tab: Tab; choose: (tab: Tab) => void }) {
  return (
    <div class="jz-tabs" role="tablist">
      {TABS.map(([name, label], index) => (
        <button
          role="tab"
          aria-selected={name === tab}
          tabIndex={name === tab ? 0 : -1}
          onFocus={() => name === tab || choose(name)}
          onClick={() => choose(name)}
          onKeyDown={({ key, currentTarget }) => {
            const neighbour = currentTarget.parentElement?.children[(index + (STEPS[key] ?? 0)) % TABS.length];
            if (key in STEPS && neighbour instanceof HTMLElement) neighbour.focus();
          }}
        >
          {label}
        </button>
      ))}
    </div>
  );
}

export function TabPanel({ frame, unit, ...actions }: { frame: Frame; unit: string } & Actions) {
  const label = TABS.find(([name]) => name === frame.tab)?.[1];
  return (
    <div key={frame.tab} class="jz-feed" role="tabpanel" aria-label={label} tabIndex={0}>
      {frame.tab === "calls" && <Did frame={frame} {...actions} />}
      {frame.tab === "sent" && <WasSent frame={frame} {...actions} />}
      {frame.tab === "summary" && <Summary frame={frame} unit={unit} {...actions} />}
    </div>
  );
}

function Did({ frame, read, turn, go }: { frame: Frame & Calls } & Actions) {
  const { answer, rows } = frame;
  const followFigure = (event: MouseEvent) => {
    const step = event.target instanceof HTMLElement ? event.target.dataset.step : undefined;
    const place = step && answer?.places[step];
    if (place) {
      event.preventDefault();
      go(place.number, place.page);
    }
  };
  return (
    <>
      <Rows rows={rows} printed="" send={read} />
      {!rows.length && !answer && <p class="jz-hint">No reply has come to this request.</p>}
      {answer && (
        <div class="jz-answer">
          <div class="jz-remark jz-rich" onClick={followFigure} dangerouslySetInnerHTML={{ __html: answer.html }} />
          {!answer.whole && <Open label="Open the whole answer" at="the answer" read={read} />}
          {answer.notices.map((notice) => (
            <Notice row={notice} />
          ))}
        </div>
      )}
      <Pages page={frame.page} pages={frame.pages} labels={["Earlier steps", "Later steps"]} turn={turn} />
    </>
  );
}

function WasSent({ frame, read, turn }: { frame: Frame & Sent } & Actions) {
  const request = `request ${frame.number}`;
  const flipped = (page: number) => frame.pages - 1 - page; // the kernel counts these from the end
  if (!frame.count) return <p class="jz-hint">This run has sent the model nothing.</p>;
  return (
    <>
      <div class="jz-line-up jz-heading">
        <span>
          {plural(frame.count, "message")} and <Open label={plural(frame.tools, "tool")} at={`${request}, tools`} read={read} />
          {!frame.may_call_tools && ", which it may not call"}
        </span>
        <Pages
          page={flipped(frame.page)}
          pages={frame.pages}
          labels={["Earlier messages", "Later messages"]}
          turn={(page) => turn(flipped(page))}
        />
        <button class="jz-button" onClick={() => read({ type: "read", ref: request, offset: 0 })}>
          Open as JSON
        </button>
      </div>
      {frame.messages.map((message) => (
        <details key={message.number} class="jz-message" open={message.pressure}>
          <summary>
            <span class="jz-hint">{message.number}</span>
            <strong>{message.role}</strong>
            <span>{message.pressure ? "Budget pressure, on this request only" : message.line}</span>
          </summary>
          <Text excerpt={message} at={`${request}, message ${message.number}`} read={read} />
        </details>
      ))}
    </>
  );
}

function Summary({ frame, unit, read, turn, go }: { frame: Frame & Summaries; unit: string } & Actions) {
  const { summary, count } = frame;
  const heading = summary
    ? `${summary.trimmed ? "Trim" : "Summary"} ${summary.number} of ${count}, after ${unit} ${summary.after.toLocaleString()}`
    : `No history ${count ? "had been compacted by then" : "has been compacted"}.`;
  return (
    <>
      <div class="jz-line-up jz-heading">
        <span>{heading}</span>
        <Pages page={frame.page} pages={frame.pages} labels={["Before it", "After it"]} turn={turn} />
        {count > 0 && <Go label="Previous summary" to={frame.earlier} go={go} />}
        {count > 0 && <Go label="Next summary" to={frame.later} go={go} />}
      </div>
      {summary && (
        <div class="jz-beside">
          <div role="group" aria-label="What it replaced">
            <strong>What it replaced</strong> <span class="jz-hint">{plural(summary.turns, "turn")}</span>
            <Text excerpt={summary.replaced} at={`before summary ${summary.number}`} read={read} />
          </div>
          <div role="group" aria-label="What took its place">
            <strong>{summary.trimmed ? "Dropped without a new summary" : "The summary"}</strong>
            {summary.written.text && <Text excerpt={summary.written} at={`summary ${summary.number}`} read={read} />}
            <strong>{plural(summary.restored, "identifier")} put back</strong>
            {summary.lost > 0 && <span class="jz-hint"> no room for {summary.lost.toLocaleString()} older</span>}
            {summary.identifiers.text && <Text excerpt={summary.identifiers} at={`summary ${summary.number}`} read={read} />}
          </div>
        </div>
      )}
    </>
  );
}

function Text({ excerpt, at, read }: { excerpt: Excerpt; at: string; read: Actions["read"] }) {
  return (
    <div class="jz-text">
      <pre tabIndex={0}>{excerpt.text}</pre>
      {!excerpt.whole && <Open label={`Open all ${plural(excerpt.characters, "character")}`} at={at} read={read} />}
    </div>
  );
}

function Open({ label, at, read }: { label: string; at: string; read: Actions["read"] }) {
  return (
    <button class="jz-link" onClick={() => read({ type: "read", ref: at, offset: 0 })}>
      {label}
    </button>
  );
}
