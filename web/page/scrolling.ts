import { useLayoutEffect, useRef, useState } from "preact/hooks";

const NEAR = 24;

/** Keeps the end in view as content grows, unless the reader has scrolled up. */
export function useStickToBottom() {
  const scroller = useRef<HTMLDivElement>(null);
  const stuck = useRef(true);
  const [away, setAway] = useState(false);

  const stick = (value: boolean) => setAway(!(stuck.current = value));
  const jump = () => (stick(true), scroller.current!.scrollTo({ top: scroller.current!.scrollHeight }));

  useLayoutEffect(() => {
    const box = scroller.current!;
    let [lastTop, lastHeight] = [0, 0];
    // A change of height can also leave a gap or move the view, so only a move up without one lets go.
    const onScroll = () => {
      if (box.scrollHeight - box.scrollTop - box.clientHeight < NEAR) stick(true);
      else if (box.scrollTop < lastTop && box.scrollHeight === lastHeight) stick(false);
      lastTop = box.scrollTop;
    };
    const observer = new ResizeObserver(() => {
      if (stuck.current) jump();
      [lastTop, lastHeight] = [box.scrollTop, box.scrollHeight];
    });
    box.addEventListener("scroll", onScroll, { passive: true });
    // Without this, a slow wheel could never outrun the next frame's jump.
    box.addEventListener("wheel", ({ deltaY }) => deltaY < 0 && box.scrollTop > 0 && stick(false), {
      passive: true,
    });
    observer.observe(box);
    observer.observe(box.firstElementChild!);
    return () => observer.disconnect();
  }, []);

  return { scroller, away, jump };
}
