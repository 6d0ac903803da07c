/** The tab "What it did". */

import { useState } from "preact/hooks";
import { Pages } from "../components/buttons";
import { NoticeLine, Rows } from "../components/rows";
import type { CallsTab, Row } from "../protocol";
import { Trouble, useAnswer } from "./asking";
import { Open, type TabContext } from "./links";

export function Did({ content, page, context }: { content: CallsTab; page: number; context: TabContext }) {
  const { answer, rows, last_finished: earlier } = content;
  const { read, turn, go, unit, isLive } = context;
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
      {earlier && (
        <div class="jz-before" role="group" aria-label="The last finished step">
          <p class="jz-hint">
            The last finished step, from {unit} {earlier.number.toLocaleString()}
          </p>
          <Expandable key={earlier.row.index} row={earlier.row} context={context} />
        </div>
      )}
      {rows.map((row) => (
        <Expandable key={row.index} row={row} context={context} />
      ))}
      {!rows.length && !answer && <p class="jz-hint">{isLive ? "Waiting for the model's reply." : "No reply came to this request."}</p>}
      {answer && (
        <div class="jz-answer">
          <div class="jz-remark jz-rich" onClick={followFigure} dangerouslySetInnerHTML={{ __html: answer.html }} />
          {!answer.whole && <Open label="Open the whole answer" at={{ kind: "answer" }} read={read} />}
          {answer.notices.map((notice) => (
            <NoticeLine row={notice} />
          ))}
        </div>
      )}
      <Pages page={page} pages={content.pages} labels={["Earlier steps", "Later steps"]} turn={turn} />
    </>
  );
}

/** A row that was cut can be asked for whole, with its figures at full size. */
function Expandable({ row, context: { ask, run, read } }: { row: Row; context: TabContext }) {
  const [isExpanded, setExpanded] = useState(false);
  const whole = useAnswer(ask, isExpanded ? { type: "row", run, index: row.index } : null, row.shape === "step" ? row.phase : "");
  const shown = isExpanded ? whole.answer?.row : undefined;
  return (
    <div class="jz-expandable" data-expanded={shown && true}>
      <Rows rows={[shown ?? row]} printed="" send={read} />
      {row.is_cut && (
        <button class="jz-link" aria-expanded={isExpanded} onClick={() => setExpanded(!isExpanded)}>
          {isExpanded ? "Show less" : "Show all of it"}
        </button>
      )}
      {isExpanded && <Trouble of={whole} />}
    </div>
  );
}
