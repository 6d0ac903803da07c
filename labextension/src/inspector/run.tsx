import { useState } from "preact/hooks";
import { Dashboard } from "../components/gauges";
import { Pager } from "../components/pager";
import { began, Status } from "../components/status";
import type { FrameDetail, PageRequest, Tab } from "../protocol";
import { type Ask, Trouble, useAnswer, useBeat } from "./asking";
import { Go } from "./buttons";
import { TabBar, TabPanel } from "./tabs";
import { Timeline } from "./timeline";

const FORMATS = { Notebook: ".ipynb", HTML: ".html", Markdown: ".md", JSON: ".json" };

export function RunView({ ask, run, back }: { ask: Ask; run: string; back: (() => void) | null }) {
  const [looks, setLooks] = useState(0);
  // With nothing chosen it shows the newest iteration, and so follows a live run.
  const [{ chosen, tab, page }, setView] = useState({ chosen: null as number | null, tab: "calls" as Tab, page: 0 });
  const [reading, read] = useState<PageRequest | null>(null);

  const whole = useAnswer(ask, { type: "overview", run }, looks);
  const overview = whole.answer;
  const number = chosen ?? overview?.count ?? 1;
  const version = overview?.card.live ? overview.version : -looks;
  const moment = useAnswer(ask, overview ? { type: "frame", run, number, tab, page } : null, version);
  const text = useAnswer(ask, reading && { ...reading, run });
  const look = () => setLooks((count) => count + 1);
  useBeat(Boolean(overview?.card.live), look);

  const way = back && (
    <button class="jz-link" onClick={back}>
      <span aria-hidden="true">‹ </span>All runs
    </button>
  );
  if (!overview) {
    return (
      <>
        {way && <header class="jz-header">{way}</header>}
        <Trouble of={whole} />
      </>
    );
  }
  const { card, count, unit } = overview;
  const frame = moment.answer;
  const go = (to: number, page = 0) => {
    setView({ chosen: to < count ? to : null, tab, page });
    read(null);
  };
  return (
    <>
      <header class="jz-header">
        {way}
        <Status card={card} />
        {!card.live && card.status !== "done" && (
          <button class="jz-link" title="See whether it has been resumed" onClick={look}>
            Refresh
          </button>
        )}
        <span class="jz-facts">{[...card.gauges.facts, card.took, began(card), card.name || card.id].join(" · ")}</span>
        <button class="jz-link jz-request" title="Open the whole request" onClick={() => read({ type: "read", reference: { kind: "prompt" }, offset: 0 })}>
          {card.request}
        </button>
      </header>
      <Timeline overview={overview} number={number} frame={frame} go={go} />
      <div class="jz-line-up jz-moment">
        <Go label={`Previous ${unit}`} to={number > 1 ? number - 1 : null} go={go}>
          ‹
        </Go>
        <Go label={`Next ${unit}`} to={number < count ? number + 1 : null} go={go}>
          ›
        </Go>
        <span>
          <strong>
            {unit === "request" ? "Request" : "Iteration"} {number.toLocaleString()} of {count.toLocaleString()}
          </strong>{" "}
          {frame && <span class="jz-hint">{[unit === "request" && place(frame), `${frame.elapsed} in`].filter(Boolean).join(" · ")}</span>}
        </span>
        {overview.lanes.length > 0 && (
          <span class="jz-line-up">
            <Go label="Previous event" to={frame?.previous ?? null} go={go} />
            <Go label="Next event" to={frame?.next ?? null} go={go} />
          </span>
        )}
      </div>
      {frame?.gauges && <Dashboard gauges={frame.gauges} chart={null} />}
      <TabBar tab={tab} choose={(name) => setView({ chosen, tab: name, page: 0 })} />
      <Trouble of={[moment, text].find((asked) => asked.error ?? asked.pending) ?? whole} />
      {frame && <TabPanel frame={frame} unit={unit} read={read} go={go} turn={(to) => setView({ chosen: number, tab, page: to })} />}
      {reading && text.answer && <Pager page={text.answer} send={read} close={() => read(null)} />}
      <Export ask={ask} run={run} />
    </>
  );
}

function place({ iterations }: FrameDetail): string {
  return iterations.map((number, depth) => `${depth ? "sub-agent's" : "iteration"} ${number.toLocaleString()}`).join(", ");
}

function Export({ ask, run }: { ask: Ask; run: string }) {
  const [{ suffix, clicks }, setWish] = useState({ suffix: "", clicks: 0 });
  const { answer, error, pending } = useAnswer(ask, suffix ? { type: "export", run, suffix } : null, clicks);
  return (
    <div class="jz-controls jz-line-up" role="group" aria-label="Export">
      <span class="jz-hint">Export as</span>
      {Object.entries(FORMATS).map(([label, wanted]) => (
        <button class="jz-button" onClick={() => setWish({ suffix: wanted, clicks: clicks + 1 })}>
          {label}
        </button>
      ))}
      <span class="jz-hint" role="status">
        {pending ? "Writing" : (error ?? (answer && `Wrote ${answer.name} in the kernel's working folder.`))}
      </span>
    </div>
  );
}
