import { useEffect, useState } from "preact/hooks";
import type { Gauges } from "../protocol";

interface Props {
  gauges: Gauges | null;
  origin: number;
  paused: boolean;
  isGone: boolean;
}

export function Header({ gauges, origin, paused, isGone }: Props) {
  return (
    <header class="jz-header" data-paused={paused || isGone || undefined}>
      <span class="jz-activity">{isGone ? "No kernel" : (gauges?.activity ?? "Loading the model")}</span>
      {gauges && (
        <span class="jz-facts">
          {gauges.facts.join(" · ")} · {paused || isGone ? "paused" : <Clock origin={origin} />}
        </span>
      )}
    </header>
  );
}

function Clock({ origin }: { origin: number }) {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick((count) => count + 1), 500);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.max(0, Math.floor((Date.now() - origin) / 1000));
  const hours = Math.floor(seconds / 3600);
  const minutes = Math.floor(seconds / 60) % 60;
  const padded = (part: number) => String(part).padStart(2, "0");
  return <span role="timer">{`${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(seconds % 60)}`}</span>;
}
