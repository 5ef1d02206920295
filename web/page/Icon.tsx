import type { ToolView } from "graphwire";
import { t } from "./i18n";

const PATHS = {
  plus: "M12 5v14M5 12h14",
  menu: "M4 7h16M4 12h16M4 17h16",
  close: "M6 6l12 12M18 6L6 18",
  up: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  stop: "M8 8h8v8H8zM10 10h4v4h-4zM12 10v4",
  trash: "M5 7h14M10 7V4h4v3M7 7l1 13h8l1-13",
  retry: "M5 12a7 7 0 1 0 2.3-5.2M7 3v4h4",
  chevron: "M9 6l6 6-6 6",
  link: "M8 16l9-9M9 7h8v8",
  tool: "M5 7l5 5-5 5M13 17h6",
  pulse: "M3 12h4l3-7 4 14 3-7h4",
  alert: "M12 3a9 9 0 1 0 .01 0M12 8v5M12 16.5v.01",
  preparing: "M12 4a8 8 0 1 1-8 8",
  running: "M12 4a8 8 0 1 1-8 8",
  waiting: "M9 6v12M15 6v12",
  done: "M5 12.5l4.5 4.5L19 7.5",
  failed: "M7 7l10 10M17 7L7 17",
  cancelled: "M6 12h12",
};

export function Icon({ name }: { name: keyof typeof PATHS }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

/** The only spinner on the page. It turns on a wrapper, where the compositor can do it without painting. */
export function StatusIcon({ status }: { status: ToolView["status"] }) {
  const turning = status === "running" || status === "preparing";
  return (
    <span class={`status ${turning ? "spinner" : status}`} role="img" aria-label={t.progress[status]}>
      <Icon name={status} />
    </span>
  );
}
