import type { ToolView } from "graphwire";
import { memo } from "preact/compat";
import { t } from "../i18n";
import { StatusIcon } from "../Icon";
import { asText } from "../values";
import { Fold } from "./Fold";

const MAX_PARTIAL = 2000;

export const ToolCard = memo(function ToolCard({ tool }: { tool: ToolView }) {
  const args = tool.args ? asText(tool.args) : tool.args_text.slice(-MAX_PARTIAL);
  const head = (
    <>
      <StatusIcon status={tool.status} />
      <code class="name">{tool.name}</code>
      <span class="state" aria-hidden="true">
        {t.progress[tool.status]}
      </span>
    </>
  );
  // Arguments and results arrive only if the server's policy shows them.
  if (!args && tool.result === undefined) return <div class="tool bare">{head}</div>;
  return (
    <Fold class="tool" summary={head}>
      {args && <Value label={t.arguments} text={args} />}
      {tool.result !== undefined && <Value label={t.result} text={asText(tool.result)} />}
    </Fold>
  );
});

function Value({ label, text }: { label: string; text: string }) {
  return (
    <>
      <p class="label">{label}</p>
      <pre tabIndex={0}>{text}</pre>
    </>
  );
}
