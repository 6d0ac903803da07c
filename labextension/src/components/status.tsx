import type { Card } from "../protocol";

export function Status({ card: { badge, changes } }: { card: Card }) {
  return (
    <span class="jz-status" data-tone={badge.tone}>
      <span aria-hidden="true">{badge.mark}</span>
      {badge.text}
      {changes.undone && `, then ${changes.undone.title.toLowerCase()}`}
    </span>
  );
}

/** The extension makes this lead to the run's cell. */
export function NotebookName({ card: { id, notebook } }: { card: Card }) {
  return (
    <button class="jazz-nb-cell" value={id} title={`Go to its cell in ${notebook}`}>
      {notebook}
    </button>
  );
}

export function began({ started }: Card): string {
  const date = new Date(1000 * started);
  const day = date.toDateString() === new Date().toDateString() ? {} : ({ month: "short", day: "numeric" } as const);
  return date.toLocaleString(undefined, { ...day, hour: "numeric", minute: "2-digit" });
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}
