/** A figure of an answer links to its step. JupyterLab scrolls to such a link's target, but does not unfold it. */

export function unfoldStep({ target }: MouseEvent): void {
  const link = target instanceof Element ? target.closest<HTMLAnchorElement>('a[href^="#jazz-"]') : null;
  if (!link) return;
  const id = CSS.escape(link.hash.slice(1));
  const step = link.closest(".jp-OutputArea")?.querySelector(`#${id}, [data-jupyter-id="${id}"]`);
  for (let fold = step?.closest("details"); fold; fold = fold.parentElement?.closest("details")) {
    fold.open = true;
  }
}
