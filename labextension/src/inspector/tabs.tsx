/** What can be seen of one iteration. */

import { Go, Pages } from "../components/buttons";
import { plural } from "../components/status";
import type { Excerpt, FrameDetail, Reference, SentTab, ShownSummary, SummaryTab, Tab } from "../protocol";
import { Did } from "./did";
import { Open, type TabContext } from "./links";

const TABS: [Tab, string][] = [
  ["calls", "What it did"],
  ["sent", "What it was sent"],
  ["summary", "Summary"],
];
const STEPS: Record<string, number> = { ArrowLeft: TABS.length - 1, ArrowRight: 1 };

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

export function TabPanel({ frame, context }: { frame: FrameDetail; context: TabContext }) {
  const { content, number, page } = frame;
  const label = TABS.find(([name]) => name === content.tab)?.[1];
  return (
    <div key={content.tab} class="jz-feed" role="tabpanel" aria-label={label} tabIndex={0}>
      {content.tab === "calls" && <Did content={content} page={page} context={context} />}
      {content.tab === "sent" && <WasSent content={content} request={number} page={page} context={context} />}
      {content.tab === "summary" && <Summary content={content} page={page} context={context} />}
    </div>
  );
}

function WasSent({ content, request, page, context: { read, turn } }: { content: SentTab; request: number; page: number; context: TabContext }) {
  const flipped = (number: number) => content.pages - 1 - number; // the kernel counts these from the end
  if (!content.count) return <p class="jz-hint">This run has sent the model nothing.</p>;
  return (
    <>
      <div class="jz-line-up jz-heading">
        <span>
          {plural(content.count, "message")} and <Open label={plural(content.tools, "tool")} at={{ kind: "tools", request }} read={read} />
          {!content.may_call_tools && ", which it may not call"}
        </span>
        <Pages
          page={flipped(page)}
          pages={content.pages}
          labels={["Earlier messages", "Later messages"]}
          turn={(to) => turn(flipped(to))}
        />
        <button class="jz-button" onClick={() => read({ type: "read", reference: { kind: "request", request }, offset: 0 })}>
          Open as JSON
        </button>
      </div>
      {content.messages.map((message) => (
        <details key={message.number} class="jz-message" open={message.pressure}>
          <summary>
            <span class="jz-hint">{message.number}</span>
            <strong>{message.role}</strong>
            <span>{message.pressure ? "Budget pressure, on this request only" : message.line}</span>
          </summary>
          <Text excerpt={message.excerpt} at={{ kind: "message", request, message: message.number }} read={read} />
        </details>
      ))}
    </>
  );
}

function Summary({ content, page, context: { unit, read, turn, go } }: { content: SummaryTab; page: number; context: TabContext }) {
  const { summary, count } = content;
  const heading = summary
    ? `${summary.trimmed ? "Trim" : "Summary"} ${summary.number} of ${count}, ${whose(summary)}, after ${unit} ${summary.after.toLocaleString()}`
    : `No history ${count ? "had been compacted by then" : "has been compacted"}.`;
  return (
    <>
      <div class="jz-line-up jz-heading">
        <span>{heading}</span>
        <Pages page={page} pages={content.pages} labels={["Before it", "After it"]} turn={turn} />
        {count > 0 && <Go label="Previous summary" to={content.earlier} go={go} />}
        {count > 0 && <Go label="Next summary" to={content.later} go={go} />}
      </div>
      {summary && (
        <div class="jz-beside">
          <div role="group" aria-label="What it replaced">
            <strong>What it replaced</strong> <span class="jz-hint">{plural(summary.turns, "turn")}</span>
            <Text excerpt={summary.replaced} at={{ kind: "replaced", summary: summary.number }} read={read} />
          </div>
          <div role="group" aria-label="What took its place">
            <strong>{summary.trimmed ? "Dropped without a new summary" : "The summary"}</strong>
            {summary.written.text && <Text excerpt={summary.written} at={{ kind: "summary", summary: summary.number }} read={read} />}
            <strong>{plural(summary.restored, "identifier")} put back</strong>
            {summary.lost > 0 && <span class="jz-hint"> no room for {summary.lost.toLocaleString()} older</span>}
            {summary.identifiers.text && <Text excerpt={summary.identifiers} at={{ kind: "summary", summary: summary.number }} read={read} />}
          </div>
        </div>
      )}
    </>
  );
}

function whose({ delegated_by: step }: ShownSummary): string {
  return step === null ? "of the main agent's history" : `of the history of step ${step}'s sub-agent`;
}

function Text({ excerpt, at, read }: { excerpt: Excerpt; at: Reference; read: TabContext["read"] }) {
  return (
    <div class="jz-text">
      <pre tabIndex={0}>{excerpt.text}</pre>
      {!excerpt.whole && <Open label={`Open all ${plural(excerpt.characters, "character")}`} at={at} read={read} />}
    </div>
  );
}
