/** The models of `jazz_nb/views/gauges.py`, each drawn by its shape. Python decides their words and alerts. */

import type { ComponentChildren, VNode } from "preact";
import type { BarGauge, Gauge, Gauges, PlanGauge, PressureChart, WindowGauge } from "../protocol";
import { Chart } from "./chart";

const percent = (share: number) => `${Math.round(100 * share)}%`;

export function Dashboard({ gauges, chart }: { gauges: Gauges; chart: PressureChart | null }) {
  return (
    <div class="jz-gauges" data-charted={chart ? true : undefined}>
      {each(gauges).map((gauge) => (
        <>
          <Labelled name={gauge.name} text={gauge.text} alert={gauge.alert} shape={gauge.shape}>
            <Picture gauge={gauge} />
          </Labelled>
          {chart && gauge === gauges.pressure && (
            <Labelled name="Pressure over the run" text="" alert={false} shape="chart">
              <Chart history={chart} threshold={gauges.pressure.marks.at(-1) ?? 1} />
            </Labelled>
          )}
        </>
      ))}
      {chart && gauges.guards && <div class="jz-fired">{gauges.guards}</div>}
    </div>
  );
}

/** Returns the fields that hold a gauge, in their order. */
function each(gauges: Gauges): Gauge[] {
  const fields: unknown[] = Object.values(gauges);
  return fields.filter((field): field is Gauge => typeof field === "object" && field !== null && "shape" in field);
}

function Labelled(props: { name: string; text: string; alert: boolean; shape: string; children: ComponentChildren }) {
  return (
    <div class="jz-gauge" data-shape={props.shape} data-alert={props.alert || undefined}>
      <div class="jz-label">
        <span>{props.name}</span>
        <span class="jz-value">{props.text}</span>
      </div>
      {props.children}
    </div>
  );
}

function Picture({ gauge }: { gauge: Gauge }): VNode {
  switch (gauge.shape) {
    case "bar":
      return <Bar gauge={gauge} />;
    case "window":
      return <Window gauge={gauge} />;
    case "plan":
      return <Plan gauge={gauge} />;
  }
}

function Bar({ gauge }: { gauge: BarGauge }) {
  return (
    <div
      class="jz-bar"
      role="progressbar"
      aria-label={gauge.name}
      aria-valuemin={0}
      aria-valuemax={gauge.max}
      aria-valuenow={gauge.value}
      aria-valuetext={gauge.text}
    >
      <div class="jz-fill" style={{ width: `${100 * Math.min(1, gauge.value / gauge.max)}%` }} />
      {gauge.marks.map((mark, index) => (
        <span class="jz-mark" style={{ left: percent(mark) }} title={gauge.meanings[index]}>
          {percent(mark)}
        </span>
      ))}
    </div>
  );
}

const MARKS = { todo: "○", doing: "◐", done: "✓" };

function Plan({ gauge }: { gauge: PlanGauge }) {
  return (
    <ol class="jz-plan" role="list" aria-label={gauge.name} tabIndex={0}>
      {gauge.lines.map(({ text, status }) => (
        <li data-status={status}>
          <span role="img" aria-label={status} title={status}>
            {MARKS[status]}
          </span>
          {text}
        </li>
      ))}
    </ol>
  );
}

/** A key has a letter as well as a colour, and a repeat is drawn solid, so that repeats show without any colour. */
function Window({ gauge }: { gauge: WindowGauge }) {
  return (
    <>
      <ol class="jz-window" role="list" aria-label={gauge.name} style={{ "--jz-slots": gauge.size }}>
        {gauge.slots.map((slot) => (
          <li data-key={slot.letter} data-repeated={slot.repeated || undefined} title={slot.title}>
            {slot.letter}
          </li>
        ))}
      </ol>
      <div class="jz-caption">alarm under {percent(gauge.threshold)}</div>
    </>
  );
}
