/**
 * The buttons of saved outputs, the inspector and the sidebar.
 *
 * Each is plain markup whose value names a run. So it works after a reload, in a new kernel and in a notebook that is not trusted.
 */

import { showErrorMessage } from "@jupyterlab/apputils";
import { wording } from "../wording";
import { goToItsCell } from "./itsCell";
import { keep } from "./keep";
import { RUN_ID } from "./magics";
import type { Lab } from "./ownNotebook";
import { resume, runAnew } from "./resume";
import { undo } from "./undo";
import "../styles/buttons.css";

const BUTTONS = [
  ["jazz-nb-undo", undo, "The run was not undone"],
  ["jazz-nb-keep", keep, "The code was not kept"],
  ["jazz-nb-resume", resume, "The run was not resumed"],
  ["jazz-nb-anew", runAnew, "No run was started"],
  ["jazz-nb-cell", goToItsCell, "The run's cell was not found"],
] as const;

export function serveButtons(lab: Lab): void {
  document.body.classList.add("jazz-nb-has-buttons");
  for (const [className, act, failure] of BUTTONS) {
    const underway = new Set<string>(); // the runs whose click is being served, which may wait for a busy kernel
    const serve = ({ target }: MouseEvent) => {
      const button = target instanceof Element && target.closest<HTMLButtonElement>(`button.${className}`);
      const run = button ? button.value : "";
      if (!button || !RUN_ID.test(run) || underway.has(run)) return;
      underway.add(run);
      act({ button, run, failure }, lab)
        .finally(() => underway.delete(run))
        .catch((error: unknown) => showErrorMessage(failure, wording(error)));
    };
    document.addEventListener("click", serve, { capture: true });
  }
}
