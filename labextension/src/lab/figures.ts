/**
 * A click on a figure of an answer shows what its title says: the line that it matched, or its expression.
 * That stands at the top of the step which it links to, where JupyterLab scrolls, or else under its own paragraph.
 */

let note: HTMLElement | null = null;
let explained: Element | null = null;

export function explainFigure({ target }: MouseEvent): void {
  const figure = target instanceof Element ? target.closest<HTMLElement>(".jp-RenderedHTMLCommon .jazz-figure") : null;
  if (!figure) return;
  const step = stepOf(figure);
  const isDismissed = figure === explained && !step;
  note?.remove();
  explained = isDismissed ? null : figure;
  if (isDismissed) return;
  note = document.createElement("div");
  note.className = "jazz-figure-note";
  note.role = "note";
  note.append(Object.assign(document.createElement("b"), { textContent: figure.textContent }), ` ${figure.title}`);
  if (!step) {
    figure.closest("p, table, ul, ol, h1, h2, h3, h4, h5, h6")?.after(note);
    return;
  }
  step.prepend(note);
  for (let fold = step.closest("details"); fold; fold = fold.parentElement?.closest("details") ?? null) {
    fold.open = true;
  }
}

function stepOf(figure: HTMLElement): Element | null {
  if (!(figure instanceof HTMLAnchorElement)) return null;
  const id = CSS.escape(figure.hash.slice(1));
  return figure.closest(".jp-OutputArea")?.querySelector(`#${id}, [data-jupyter-id="${id}"]`) ?? null;
}
