import type { Api } from "graphwire";
import { memo } from "preact/compat";
import { useState } from "preact/hooks";
import { Fold } from "../turn/Fold";
import {
  callsOf,
  duration,
  firstToken,
  spansOf,
  useTrace,
  type CallRecord,
  type Entry,
  type Span,
} from "./trace";

const EVENTS_PER_PAGE = 200;

export function Report({ api, run }: { api: Api; run: string }) {
  const { entries, dropped } = useTrace(api, run);
  const [shown, setShown] = useState(EVENTS_PER_PAGE);
  const events = entries.filter((entry) => entry.event);
  const calls = callsOf(entries);
  const total = entries.at(-1)?.at;
  const figures = {
    "First token": duration(firstToken(entries)),
    Total: duration(total),
    "Hidden calls": `${calls.filter((call) => !call.verdict.role).length} of ${calls.length}`,
  };
  return (
    <>
      <dl class="figures">
        {Object.entries(figures).map(([name, value]) => (
          <div>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <h3>Timeline</h3>
      <Timeline spans={spansOf(entries)} total={total || 1} />
      {calls.length > 0 && <h3>Model calls</h3>}
      {calls.map((call) => (
        <Call key={call.id} call={call} whole={entries.some(({ answer }) => answer?.call === call.id)} />
      ))}
      <h3>Events</h3>
      <ol class="events">
        {events.slice(0, shown).map((entry) => (
          <EventRow entry={entry} />
        ))}
      </ol>
      {events.length > shown && (
        <button onClick={() => setShown(shown + EVENTS_PER_PAGE)}>
          Show more ({events.length - shown} left)
        </button>
      )}
      {dropped > 0 && <p class="hint">{dropped} more were sent but not kept in this trace.</p>}
    </>
  );
}

function Timeline({ spans, total }: { spans: Span[]; total: number }) {
  const share = (ms: number) => `${(100 * ms) / total}%`;
  return (
    <ol class="timeline">
      {spans.map(({ name, kind, status, from, to = total, inner }) => (
        <li>
          <div class="span" data-kind={kind} data-status={status} title={`${name}: ${status}`}>
            <span class="name">{name}</span>
            <span class="track">
              <span style={{ left: share(from), width: share(to - from) }} />
            </span>
            <span class="time">{duration(to - from)}</span>
          </div>
          {inner.length > 0 && <Timeline spans={inner} total={total} />}
        </li>
      ))}
    </ol>
  );
}

function Call({ call, whole }: { call: CallRecord; whole: boolean }) {
  const { role, rule, reason, fix } = call.verdict;
  return (
    <div class="call" data-role={role ?? "hidden"}>
      <p class="head">
        <strong>{call.node}</strong>
        <span class="name hint">{call.cached ? `${call.model}, from the cache` : call.model}</span>
        <span class="tag">{role ?? "hidden"}</span>
      </p>
      <p>
        Rule {rule}: {reason}
      </p>
      {whole && <p>Its text was the answer, so it was sent whole at the end.</p>}
      {fix && (
        <p class="fix">
          <strong>To show it:</strong> {fix}
        </p>
      )}
      {!role && call.text && (
        <Fold class="data" summary="What it wrote">
          <pre tabIndex={0}>{call.text}</pre>
        </Fold>
      )}
    </div>
  );
}

const EventRow = memo(function EventRow({ entry: { at, event } }: { entry: Entry }) {
  const fields: Record<string, unknown> = { ...event };
  const names =
    event!.type === "token" ? ["text"] : ["name", "stage", "role", "status", "text", "reason", "code"];
  const summary = (
    <>
      <span class="time">{duration(at)}</span>
      <code>{event!.type}</code>
      <span class="name hint">{names.flatMap((name) => fields[name] || []).join(" · ")}</span>
    </>
  );
  return (
    <li>
      <Fold class="event" summary={summary}>
        <pre tabIndex={0}>{JSON.stringify(event, null, 2)}</pre>
      </Fold>
    </li>
  );
});
