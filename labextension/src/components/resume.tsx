import type { Card } from "../protocol";

/** The offer of `jazz_nb/views/resuming.py`. As in a saved output, it is the extension that shows and serves the button. */
export function Resume({ card: { id, resume } }: { card: Card }) {
  if (!resume) return null;
  return (
    <>
      {resume.label && (
        <button class="jazz-nb-resume" value={id} style={{ display: "none" }}>
          {resume.label}
        </button>
      )}
      <span class={resume.label ? "jz-hint jazz-nb-resume-command" : "jz-hint"}>
        To go on: <code class="jz-command">{resume.command}</code>
      </span>
    </>
  );
}
