import { Plot } from "../components/chart";
import type { FrameDetail, Lane, Overview } from "../protocol";

interface Props {
  overview: Overview;
  number: number;
  frame: FrameDetail | undefined;
  go: (number: number) => void;
}

/** The slider is a native one, laid unseen over the plots, so that keys, touch and screen readers work as anywhere. */
export function Timeline({ overview, number, frame, go }: Props) {
  const { count, lanes } = overview;
  const share = (at: number) => (count > 1 ? (at - 1) / (count - 1) : 1);
  const spending = overview.priced ? "Cost" : "Tokens spent";
  const nearest = ({ marks }: Lane, event: MouseEvent & { currentTarget: Element }) => {
    const box = event.currentTarget.getBoundingClientRect();
    const distance = (mark: number) => Math.abs(share(mark) - (event.clientX - box.left) / box.width);
    return marks.reduce((best, mark) => (distance(mark) < distance(best) ? mark : best));
  };
  return (
    <div class="jz-timeline" role="group" aria-label="Timeline" style={{ "--jz-at": `${100 * share(number)}%` }}>
      <div class="jz-legend">
        <span>Token pressure</span>
        <span>
          {spending}
          <span class="jz-value">{frame?.spent}</span>
        </span>
      </div>
      <div class="jz-track jz-plots">
        <Plot label="Token pressure over the run" values={overview.pressure} threshold={overview.threshold} />
        <Plot label={`${spending} over the run`} values={overview.spent} />
        <input
          type="range"
          aria-label="Iteration"
          min={1}
          max={count}
          value={number}
          onInput={(event) => go(event.currentTarget.valueAsNumber)}
        />
      </div>
      {lanes.map((lane) => (
        <div key={lane.kind} class="jz-lane">
          <button
            class="jz-link"
            title="Go to the next one"
            onClick={() => go(lane.marks.find((mark) => mark > number) ?? lane.marks[0] ?? number)}
          >
            {lane.title} ×{lane.count.toLocaleString()}
          </button>
          <div class="jz-track" onClick={(event) => go(nearest(lane, event))}>
            <svg aria-hidden="true" viewBox="0 0 100 10" preserveAspectRatio="none">
              <path d={lane.marks.map((mark) => `M${(100 * share(mark)).toFixed(2)},2v6`).join("")} />
            </svg>
          </div>
        </div>
      ))}
    </div>
  );
}
