/**
 * No button moves under the pointer, although the panel and the sidebar change while the user aims at them.
 *
 * What the pointer is on keeps its place: when something above it grows or shrinks, the page scrolls by as much. A card
 * or a question that the pointer is on does not shrink, so nothing slides up into its place. Where a button is new all
 * the same, the second half of a double click does not reach it, and an answer waits until it has been seen: `useSeen`.
 */

import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { reveal, whenUserRests } from "./reveal";

const BOXES = ".jz-card, .jz-asking";
const ANCHORS = `${BOXES}, :is(button, input):not(.jz-feed *)`; // the feed scrolls by itself
const PAGES = ".jz-sidebar, .jp-WindowedPanel-outer";
const TIME_TO_SEE = 800; // milliseconds

/** Steadies what is drawn in `root`, for as long as the pointer is in it. Returns a function that ends this. */
export function keepSteady(root: HTMLElement): () => void {
  let anchors: { element: HTMLElement; top: number }[] = []; // what the pointer is on, innermost first
  let clicked: Element | null = null;
  const held = new Set<HTMLElement>();
  const topOf = (element: Element) => element.getBoundingClientRect().top;

  const hold = (elements: HTMLElement[]) => {
    for (const box of elements.filter((each) => each.matches(BOXES))) {
      box.style.minHeight = `${box.getBoundingClientRect().height}px`;
      held.add(box);
    }
    anchors = elements.map((element) => ({ element, top: topOf(element) }));
  };
  const holdAgain = () => hold(anchors.map(({ element }) => element).filter(({ isConnected }) => isConnected));
  const release = () => {
    for (const box of held) box.style.minHeight = "";
    held.clear();
    root.style.paddingTop = root.style.paddingBottom = "";
    anchors = [];
  };
  const putBack = () => {
    const anchor = anchors.find(({ element }) => element.isConnected);
    if (anchor) moveUp(root, () => topOf(anchor.element) - anchor.top);
    holdAgain();
  };
  const refuseSecondClick = (event: MouseEvent) => {
    const button = (event.target as Element).closest("button");
    if (event.detail <= 1) clicked = button;
    else if (button && button !== clicked) event.stopPropagation();
  };

  const ending = new AbortController();
  const options = { capture: true, signal: ending.signal };
  root.addEventListener("pointermove", ({ target }) => hold(anchorsOf(target as Element)), options);
  root.addEventListener("pointerleave", release, { signal: ending.signal });
  root.addEventListener("click", refuseSecondClick, options);
  document.addEventListener("scroll", ({ target }) => (target as Node).contains(root) && holdAgain(), options);
  const changes = new MutationObserver(putBack); // it is called before the change is painted
  changes.observe(root, { subtree: true, childList: true, characterData: true });
  return () => {
    ending.abort();
    changes.disconnect();
  };
}

function anchorsOf(element: Element | null): HTMLElement[] {
  const anchor = element?.closest<HTMLElement>(ANCHORS);
  return anchor ? [anchor, ...anchorsOf(anchor.parentElement)] : [];
}

/** Scrolls until `drift` is none. Where the page ends too soon for that, `root` is padded. */
function moveUp(root: HTMLElement, drift: () => number): void {
  const page = root.closest(PAGES) ?? document.documentElement;
  const isOff = () => Math.abs(drift()) >= 1;
  if (isOff()) page.scrollTop += drift();
  if (!isOff()) return;
  if (drift() < 0) {
    pad(root, "paddingTop", -drift());
    return;
  }
  pad(root, "paddingBottom", drift() + page.clientHeight); // enough even for a page that is all but empty
  page.scrollTop += drift();
  pad(root, "paddingBottom", page.scrollTop + page.clientHeight - page.scrollHeight); // less what is to spare
}

function pad({ style }: HTMLElement, side: "paddingTop" | "paddingBottom", pixels: number): void {
  style[side] = `${Math.max(0, parseFloat(style[side] || "0") + pixels)}px`;
}

/**
 * Whether an element has stood in its place for long enough that a click on it can be meant for it.
 *
 * Under a cell it is first brought into view, since the run waits for it.
 */
export function useSeen<Box extends HTMLElement>(): [RefObject<Box | null>, boolean] {
  const box = useRef<Box>(null);
  const [place, setPlace] = useState<number>();
  const [seenAt, setSeenAt] = useState<number | null>(null);
  const [scrolls, setScrolls] = useState(0);
  useEffect(() => whenUserRests(() => reveal(box.current) && setScrolls((count) => count + 1)), []);
  useLayoutEffect(() => {
    const topOf = (element?: Element | null) => element?.getBoundingClientRect().top ?? 0;
    setPlace(Math.round(topOf(box.current) - topOf(box.current?.closest(".jz"))));
  });
  useEffect(() => {
    setSeenAt(null);
    const timer = setTimeout(() => setSeenAt(place ?? null), TIME_TO_SEE);
    return () => clearTimeout(timer);
  }, [place, scrolls]);
  return [box, seenAt === place];
}
