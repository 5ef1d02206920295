import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "../Icon";

interface Props {
  class: string;
  summary: ComponentChildren;
  children: ComponentChildren;
}

/** A folded panel, whose content costs nothing until it is opened. */
export function Fold({ class: kind, summary, children }: Props) {
  const [open, setOpen] = useState(false);
  return (
    <details class={kind} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {summary}
        <Icon name="chevron" />
      </summary>
      {open && <div class="folded">{children}</div>}
    </details>
  );
}
