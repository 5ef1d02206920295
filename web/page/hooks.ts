import type { Chat, Snapshot } from "graphwire";
import { useLayoutEffect, useReducer, useRef } from "preact/hooks";

/**
 * One value of the chat's snapshot, drawn at most once a frame.
 * A hidden tab lets go of its stream, since a browser allows six connections to a host across all tabs.
 */
export function useChat<T>(chat: Chat, select: (snapshot: Snapshot) => T, enabled = true): T {
  const [, redraw] = useReducer((count: number, _: void) => count + 1, 0);
  const value = select(chat.getSnapshot());
  const drawn = useRef({ value, select });
  drawn.current = { value, select };
  useLayoutEffect(() => {
    if (!enabled) return;
    let frame = 0;
    const check = () => {
      frame = 0;
      if (drawn.current.select(chat.getSnapshot()) !== drawn.current.value) redraw();
    };
    const schedule = () => void (frame ||= requestAnimationFrame(check));
    const stop = whileVisible(() => (schedule(), chat.subscribe(schedule)));
    return () => (stop(), cancelAnimationFrame(frame));
  }, [chat, enabled]);
  return value;
}

/** Calls `start` whenever the tab is shown, and what it returns whenever the tab is hidden. */
export function whileVisible(start: () => () => void): () => void {
  let stop: (() => void) | undefined;
  const update = () => {
    stop?.();
    stop = document.hidden ? undefined : start();
  };
  update();
  document.addEventListener("visibilitychange", update);
  return () => (document.removeEventListener("visibilitychange", update), stop?.());
}
