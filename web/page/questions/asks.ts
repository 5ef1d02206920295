// Turns an interrupt into the decisions that it needs. No resume value is ever guessed.
import type { InterruptEvent } from "graphwire";
import { t } from "../i18n";
import { asText, firstText, isFields, parseJson, type Fields } from "../values";

export interface Choice {
  label: string;
  value: unknown;
  primary?: boolean;
}

/** An answer that the user types. With no `label` it is the only way to answer, and is always open. */
export interface Form {
  label?: string;
  field: string;
  initial: string;
  offersJson?: boolean;
  read(text: string, json: boolean): { value: unknown } | { fault: string };
}

export interface Ask {
  prompt?: string;
  description?: string;
  details?: unknown;
  choices: Choice[];
  forms: Form[];
}

export interface Question {
  id: string;
  asks: Ask[];
  /** The resume value, from one answer for each ask. */
  resume(answers: unknown[]): unknown;
}

const PROMPT_FIELDS = ["question", "prompt", "message", "text", "description"];

export function readQuestion(event: InterruptEvent): Question {
  const asks = reviewAsks(event.value);
  if (asks) return { id: event.id, asks, resume: (decisions) => ({ decisions }) };
  return { id: event.id, asks: [plainAsk(event)], resume: ([answer]) => answer };
}

function plainAsk({ value, options = [], approval }: InterruptEvent): Ask {
  const choices = options.map((option, index): Choice => {
    const label = approval ? (index === 0 ? t.approve : t.reject) : labelOf(option);
    return { label, value: option, primary: approval && index === 0 };
  });
  const ask = { choices, forms: choices.length > 0 ? [] : [freeForm] };
  if (typeof value === "string") return { ...ask, prompt: value };
  if (!isFields(value)) return { ...ask, details: value ?? undefined };
  if (value.type === "tool_approval" && Array.isArray(value.allowed_decisions))
    return reviewAsk(value, value.allowed_decisions);
  if (Array.isArray(value.breakpoint)) {
    const proceed = choices.map((choice) => ({ ...choice, label: t.continue, primary: true }));
    return { ...ask, prompt: t.breakpoint(value.breakpoint.join(", ")), choices: proceed };
  }
  const asking = PROMPT_FIELDS.find((name) => typeof value[name] === "string");
  const rest = Object.entries(value).filter(
    ([name]) => name !== asking && (name !== "options" || !choices.length),
  );
  return { ...ask, prompt: asking && asText(value[asking]), details: Object.fromEntries(rest) };
}

function labelOf(option: unknown): string {
  if (isFields(option))
    return firstText(option, ["label", "title", "name", "type"]) ?? JSON.stringify(option);
  return asText(option) || '""';
}

const freeForm: Form = {
  field: t.yourAnswer,
  initial: "",
  offersJson: true,
  read: (text, json) => (json ? (parseJson(text) ?? { fault: t.notJson }) : { value: text }),
};

/** LangChain's `HumanInTheLoopMiddleware` asks about several calls at once, and names what each allows. */
function reviewAsks(value: unknown): Ask[] | undefined {
  if (!isFields(value) || !Array.isArray(value.action_requests) || !Array.isArray(value.review_configs))
    return;
  const configs = value.review_configs.filter(isFields);
  const asks = value.action_requests.filter(isFields).map((action) => {
    const allowed = configs.find((config) => config.action_name === action.name)?.allowed_decisions;
    return reviewAsk(action, Array.isArray(allowed) ? allowed : []);
  });
  const answerable = asks.length > 0 && asks.every((ask) => ask.choices.length + ask.forms.length > 0);
  return answerable ? asks : undefined;
}

function reviewAsk(action: Fields, allowed: unknown[]): Ask {
  const when = <T>(decision: string, item: T) => (allowed.includes(decision) ? [item] : []);
  const respond: Form = {
    label: t.respond,
    field: t.yourAnswer,
    initial: "",
    read: (message) => ({ value: { type: "respond", message } }),
  };
  return {
    ...describeAction(action),
    choices: [
      ...when("approve", { label: t.approve, value: { type: "approve" }, primary: true }),
      ...when("reject", { label: t.reject, value: { type: "reject" } }),
    ],
    forms: [...when("edit", editForm(action)), ...when("respond", respond)],
  };
}

function describeAction({ name, args, description }: Fields) {
  // The middleware's default description ends by repeating the name and the arguments.
  const own = typeof description === "string" ? description.split(`\n\nTool: ${name}\nArgs: `)[0] : undefined;
  return { prompt: t.useTool(String(name)), description: own, details: args };
}

function editForm({ name, args }: Fields): Form {
  const read = (text: string) => {
    const parsed = parseJson(text);
    if (!parsed) return { fault: t.notJson };
    if (!isFields(parsed.value)) return { fault: t.notObject };
    return { value: { type: "edit", edited_action: { name, args: parsed.value } } };
  };
  return { label: t.edit, field: t.arguments, initial: asText(args ?? {}), read };
}
