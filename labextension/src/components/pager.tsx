import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { PageRequest, SearchMatch, TextPage } from "../protocol";
import { Go } from "./buttons";
import { Field } from "./field";

/** A long text, a page at a time. */
export function Pager({ page, send, close }: { page: TextPage; send: (request: PageRequest) => void; close: () => void }) {
  const { reference, title, start, size, total, search } = page;
  const text = useRef<HTMLPreElement>(null);
  const [query, setQuery] = useState("");
  useLayoutEffect(() => {
    const opener = document.activeElement;
    latest.current = null;
    text.current?.focus();
    return () => {
      if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    };
  }, [title]);
  useLayoutEffect(() => {
    text.current?.scrollTo(0, (text.current.querySelector("mark")?.offsetTop ?? 0) - text.current.clientHeight / 2);
  }, [title, start, search?.at]);

  const latest = useRef(search); // turning a page does not lose the place among the matches
  if (search) latest.current = search;
  const beside = (typed: string, backwards: boolean) => {
    const from = latest.current?.query === typed ? latest.current.number : backwards ? 1 : 0;
    return from + (backwards ? -1 : 1);
  };
  const find = (typed: string, number: number) => {
    if (typed) send({ type: "find", reference, query: typed, number });
  };
  const enter = (typed: string, shifted: boolean) => find(typed, beside(typed, shifted));
  const turn = (offset: number) => send({ type: "read", reference, offset });
  const end = Math.min(total, start + size);
  return (
    <div
      class="jz-pager"
      role="group"
      aria-label={`Result ${title}`}
      onKeyDown={(event) => {
        if (event.key === "Escape") close();
      }}
    >
      <div class="jz-toolbar">
        <span>
          {title} · {start.toLocaleString()} to {end.toLocaleString()} of {total.toLocaleString()} characters
        </span>
        <span class="jz-line-up">
          <Go label="Previous page" to={start > 0 ? Math.max(0, start - size) : null} go={turn} />
          <Go label="Next page" to={end < total ? end : null} go={turn} />
          <Go label="End" to={end < total ? -size : null} go={turn} />
        </span>
        <button class="jz-button" onClick={close}>
          Close
        </button>
        <span class="jz-line-up jz-search">
          <Field label="Search" hint="Search, and press Enter" value={query} change={setQuery} enter={enter} />
          <Go label="Previous match" to={query ? beside(query, true) : null} go={(number) => find(query, number)}>
            ↑
          </Go>
          <Go label="Next match" to={query ? beside(query, false) : null} go={(number) => find(query, number)}>
            ↓
          </Go>
          <span role="status">{search && tally(search)}</span>
        </span>
      </div>
      <pre ref={text} tabIndex={0}>
        {search?.count ? <Marked text={page.text} at={search.at - start} query={search.query} /> : page.text}
      </pre>
    </div>
  );
}

function tally({ number, count, more }: SearchMatch): string {
  return count ? `Match ${number.toLocaleString()} of ${count.toLocaleString()}${more ? "+" : ""}` : "No match";
}

function Marked({ text, at, query }: { text: string; at: number; query: string }) {
  const points = Array.from(text);
  const end = at + Array.from(query).length;
  return (
    <>
      {points.slice(0, at).join("")}
      <mark>{points.slice(at, end).join("")}</mark>
      {points.slice(end).join("")}
    </>
  );
}
