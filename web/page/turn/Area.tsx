import { data, sources, steps, type DataEvent, type MessageView, type Part, type StepView } from "graphwire";
import { memo } from "preact/compat";
import { t } from "../i18n";
import { Icon, StatusIcon } from "../Icon";
import { Markdown } from "../markdown/Markdown";
import { asText } from "../values";
import { Fold } from "./Fold";
import type { Area } from "./layout";
import { Sources } from "./Sources";
import { ToolCard } from "./ToolCard";

/** Progress and sources come first, whenever they arrived. The rest keeps its order. */
export function AreaBody({ area }: { area: Area }) {
  const latestData = new Map(data(area).map((each) => [each.name, each]));
  return (
    <>
      <StepBar steps={steps(area)} />
      <Sources docs={sources(area)} />
      {[...latestData.values()].map((each) => (
        <DataNote key={each.name ?? ""} data={each} />
      ))}
      {flowOf(area).map((item) => draw(item, area))}
    </>
  );
}

/** Areas that follow one another share a row. */
function flowOf({ parts, areas }: Area): (Part | Area[])[] {
  const flow: (Part | Area[])[] = [];
  for (const part of parts) {
    const [area, last] = [areas.get(part.id), flow.at(-1)];
    if (area && Array.isArray(last)) last.push(area);
    else if (area) flow.push([area]);
    else if (part.type === "message" || part.type === "tool") flow.push(part);
  }
  return flow;
}

function draw(item: Part | Area[], area: Area) {
  if (Array.isArray(item)) {
    return (
      <div class="areas" key={item[0]!.task!.id}>
        {item.map((each) => (
          <SubTask key={each.task!.id} area={each} around={area} />
        ))}
      </div>
    );
  }
  if (item.type === "tool") return <ToolCard key={item.id} tool={item} />;
  return item.type === "message" ? <Message key={item.id} message={item} /> : null;
}

function SubTask({ area, around }: { area: Area; around: Area }) {
  const { key, status, tool } = area.task!;
  const launcher = around.parts.find((part) => part.type === "tool" && part.id === tool);
  const label = key ?? (launcher?.type === "tool" ? launcher.name : undefined);
  const detail = label !== area.title && label;
  return (
    <details
      class="area"
      open
      data-status={status}
      aria-label={detail ? `${area.title} ${detail}` : area.title}
    >
      <summary>
        <StatusIcon status={status} />
        <span class="name">{area.title}</span>
        {detail && <span class="tag">{detail}</span>}
        <Icon name="chevron" />
      </summary>
      <div class="area-body">
        <AreaBody area={area} />
      </div>
    </details>
  );
}

function StepBar({ steps }: { steps: StepView[] }) {
  if (steps.length === 0) return null;
  return (
    <ol class="steps" aria-label={t.steps}>
      {steps.map((step) => (
        <li key={step.id} data-status={step.progress}>
          <StatusIcon status={step.progress} />
          <span dir="auto">{step.text || step.stage}</span>
        </li>
      ))}
    </ol>
  );
}

const Message = memo(function Message({ message }: { message: MessageView }) {
  const { text, reasoning, role, status } = message;
  const streaming = status === "streaming";
  if (!text && !reasoning) return null;
  return (
    <div class={`message ${role}`}>
      {reasoning && (
        <Fold class="reasoning" summary={streaming && !text ? t.thinking : t.reasoning}>
          <Markdown text={reasoning} streaming={streaming} />
        </Fold>
      )}
      {text && <Markdown text={text} streaming={streaming} />}
    </div>
  );
});

const DataNote = memo(function DataNote({ data: { name, value } }: { data: DataEvent }) {
  if (typeof value === "string") return <p class="data">{name ? `${name}: ${value}` : value}</p>;
  return (
    <Fold class="data" summary={name ?? t.data}>
      <pre tabIndex={0}>{asText(value)}</pre>
    </Fold>
  );
});
