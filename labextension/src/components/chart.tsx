import type { PressureChart } from "../protocol";

const FEWEST_ITERATIONS = 10; // so that the first few do not fill the panel's width

interface Props {
  label: string;
  values: number[];
  threshold?: number;
  /** The share of the width that the values take. */
  reach?: number;
  /** Where ticks stand, as shares of the width. */
  ticks?: number[];
}

export function Plot({ label, values, threshold, reach = 1, ticks = [] }: Props) {
  const top = 1.1 * Math.max(threshold ?? 0, ...values) || 1;
  const y = (value: number) => (100 * (1 - value / top)).toFixed(1);
  const drawn = values.length === 1 ? [...values, ...values] : values;
  const line = drawn.map((value, index) => `${((100 * reach * index) / (drawn.length - 1)).toFixed(2)},${y(value)}`).join(" ");
  return (
    <svg class="jz-chart" role="img" aria-label={label} viewBox="0 0 100 100" preserveAspectRatio="none">
      {threshold !== undefined && <path class="jz-threshold" d={`M0,${y(threshold)}H100`} />}
      <polygon class="jz-area" points={`0,100 ${line} ${100 * reach},100`} />
      <polyline class="jz-line" points={line} />
      <path class="jz-compactions" d={ticks.map((share) => `M${(100 * share).toFixed(2)},100v-16`).join("")} />
    </svg>
  );
}

/** Token pressure by iteration, under the line at which history is compacted. */
export function Chart({ history, threshold }: { history: PressureChart; threshold: number }) {
  const share = (number: number) => Math.max(0, number - 1) / (Math.max(FEWEST_ITERATIONS, history.count) - 1);
  return (
    <Plot
      label={`Pressure over ${history.count} iterations. Compactions: ${history.compactions}.`}
      values={history.pressure}
      threshold={threshold}
      reach={share(history.count)}
      ticks={history.marks.map(share)}
    />
  );
}
