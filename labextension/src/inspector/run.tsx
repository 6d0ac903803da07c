import { useState } from "preact/hooks";
import { Go } from "../components/buttons";
import { Changes } from "../components/changes";
import { Dashboard } from "../components/gauges";
import { Pager } from "../components/pager";
import { began, Status } from "../components/status";
import type { FrameDetail, PageRequest, Tab } from "../protocol";
import { wording } from "../wording";
import { type Ask, Trouble, useAnswer, useBeat } from "./asking";
import { TabBar, TabPanel } from "./tabs";
import { Timeline } from "./timeline";

const BEAT = 1000; // milliseconds between looks at a live run
const WRITING = "Writing";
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
  useBeat(overview?.card.live ? BEAT : null, look);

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
  const shown = frame?.number ?? number; // until the kernel answers, what is in view keeps its own number
  const turn = (to: number) => setView({ chosen: number, tab, page: to });
  const go = (to: number, page = 0) => {
    setView({ chosen: to < count ? to : null, tab, page });
    read(null);
  };
  return (
    <>
      <header class="jz-header">
        {way}
        <Status card={card} />
        {!card.live && card.status !== "done" && !card.changes.undone && (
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
            {unit === "request" ? "Request" : "Iteration"} {shown.toLocaleString()} of {count.toLocaleString()}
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
      {frame && <TabPanel frame={frame} context={{ ask, run, unit, isLive: card.live, read, go, turn }} />}
      {reading && text.answer && <Pager page={text.answer} send={read} close={() => read(null)} />}
      <Changes changes={card.changes} />
      <Export ask={ask} run={run} />
    </>
  );
}

function place({ iterations }: FrameDetail): string {
  return iterations.map((number, depth) => `${depth ? "sub-agent's" : "iteration"} ${number.toLocaleString()}`).join(", ");
}

function Export({ ask, run }: { ask: Ask; run: string }) {
  const [news, setNews] = useState("");
  const write = (suffix: string) => {
    if (news === WRITING) return;
    setNews(WRITING);
    ask({ type: "export", run, suffix }).then(
      ({ name }) => setNews(`Wrote ${name} in the kernel's working folder.`),
      (error: unknown) => setNews(wording(error)),
    );
  };
  return (
    <div class="jz-controls jz-line-up" role="group" aria-label="Export">
      <span class="jz-hint">Export as</span>
      {Object.entries(FORMATS).map(([label, suffix]) => (
        <button class="jz-button" onClick={() => write(suffix)}>
          {label}
        </button>
      ))}
      <span class="jz-hint" role="status">
        {news}
      </span>
    </div>
  );
}
