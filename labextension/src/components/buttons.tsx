interface Props {
  label: string;
  /** Where the button leads, or null at an end. */
  to: number | null;
  go: (to: number) => void;
  children?: string;
}

/** At an end it stays in the tab order, or pressing it there would lose the keyboard's place. */
export function Go({ label, to, go, children }: Props) {
  return (
    <button class="jz-button" aria-label={label} title={children && label} aria-disabled={to === null} onClick={() => to === null || go(to)}>
      {children ?? label}
    </button>
  );
}

/** `labels` lead to the page before and the page after. */
export function Pages(props: { page: number; pages: number; labels: [string, string]; turn: (page: number) => void }) {
  const { page, pages, labels, turn } = props;
  return pages > 1 ? (
    <div class="jz-line-up jz-pages">
      <Go label={labels[0]} to={page > 0 ? page - 1 : null} go={turn} />
      <span class="jz-hint">
        {page + 1} of {pages}
      </span>
      <Go label={labels[1]} to={page + 1 < pages ? page + 1 : null} go={turn} />
    </div>
  ) : null;
}
