import type { Chat } from "graphwire";
import { useEffect, useState } from "preact/hooks";
import { useChat } from "../hooks";
import { Icon } from "../Icon";
import { Report } from "./Report";

interface TracedRun {
  run: string;
  message: string | null;
}

// A tool for the graph's author, in English like the server's own messages that it shows.
export function Inspector({ chat }: { chat: Chat }) {
  const [open, setOpen] = useState(() => innerWidth >= 1200);
  return (
    <aside class={open ? "inspector open" : "inspector"} lang="en" aria-label="Inspector">
      <div class="bar">
        {open && <h2>Inspector</h2>}
        <button class="round" aria-label="Inspector" aria-expanded={open} onClick={() => setOpen(!open)}>
          <Icon name={open ? "close" : "pulse"} />
        </button>
      </div>
      {open && <Runs key={chat.thread} chat={chat} />}
    </aside>
  );
}

function Runs({ chat }: { chat: Chat }) {
  const newest = useChat(chat, ({ view }) => view.current?.run);
  const [runs, setRuns] = useState<TracedRun[]>([]);
  const [chosen, setChosen] = useState<string>();
  useEffect(() => {
    if (!newest) return;
    const stop = new AbortController();
    const show = ({ runs }: { runs: TracedRun[] }) => (setRuns(runs), setChosen(runs.at(-1)?.run));
    const path = `/dev/threads/${encodeURIComponent(chat.thread)}`;
    chat.api.request<{ runs: TracedRun[] }>(path, { signal: stop.signal }).then(show, () => {});
    return () => stop.abort();
  }, [newest]);

  if (!chosen)
    return <p class="report hint">Send a message to trace its run. Traces last until the server stops.</p>;
  return (
    <div class="report">
      <select aria-label="Run" value={chosen} onChange={(event) => setChosen(event.currentTarget.value)}>
        {runs.map(({ run, message }, index) => (
          <option value={run}>{`${index + 1}. ${message?.slice(0, 80) ?? "(continued)"}`}</option>
        ))}
      </select>
      <Report key={chosen} api={chat.api} run={chosen} />
    </div>
  );
}
