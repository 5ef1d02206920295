import { useChat } from "@ai-sdk/react";
import {
  DefaultChatTransport,
  getToolName,
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
} from "ai";
import { createRoot } from "react-dom/client";

const API = "http://127.0.0.1:8000";
const id = (sessionStorage.chat ??= crypto.randomUUID());

const transport = new DefaultChatTransport({
  api: `${API}/ai-sdk`,
  // The server has the history, and reads only the last message.
  prepareSendMessagesRequest: ({ id, messages, trigger, messageId, body }) => ({
    body: { ...body, id, trigger, messageId, message: messages.at(-1) },
  }),
  // Also replay a turn that ended after the messages were loaded.
  prepareReconnectToStreamRequest: () => ({ api: `${API}/ai-sdk/${id}/stream?always=true` }),
});

// `stop()` would only drop the connection. After a cancel the server ends the stream itself.
const cancel = () =>
  fetch(`${API}/threads/${id}/cancel`, { method: "POST", headers: { "content-type": "application/json" } });

function Chat({ messages }) {
  const chat = useChat({
    id,
    messages,
    transport,
    resume: true,
    sendAutomaticallyWhen: (state) =>
      lastAssistantMessageIsCompleteWithApprovalResponses(state) ||
      lastAssistantMessageIsCompleteWithToolCalls(state),
    onToolCall({ toolCall: { toolName, toolCallId } }) {
      if (toolName === "time_zone") {
        const output = Intl.DateTimeFormat().resolvedOptions().timeZone;
        chat.addToolOutput({ tool: toolName, toolCallId, output });
      }
    },
  });
  const busy = chat.status === "submitted" || chat.status === "streaming";

  function send(event) {
    event.preventDefault();
    const form = event.currentTarget;
    chat.sendMessage({ text: form.text.value, files: form.files.files });
    form.reset();
  }

  return (
    <>
      {chat.messages.map((message) => (
        <article key={message.id} aria-label={message.role}>
          {message.parts.map((part, index) => (
            <Part key={index} part={part} chat={chat} />
          ))}
        </article>
      ))}
      {chat.error && <p role="alert">{chat.error.message}</p>}
      <form onSubmit={send}>
        <input name="text" aria-label="Message" required />
        <input name="files" aria-label="Files" type="file" multiple />
        <button disabled={busy}>Send</button>
      </form>
      {busy && <button onClick={cancel}>Stop</button>}
      {!busy && chat.messages.length > 0 && <button onClick={() => chat.regenerate()}>Regenerate</button>}
    </>
  );
}

function Part({ part, chat }) {
  if (isToolUIPart(part)) return <Tool part={part} chat={chat} />;
  switch (part.type) {
    case "text":
      return <p>{part.text}</p>;
    case "data-stage":
      return <li>{`${part.data.text || part.data.stage} (${part.data.progress})`}</li>;
    case "source-url":
    case "source-document":
      return <li>Source: {part.title ?? part.url}</li>;
    case "data-interrupt":
      return part.data.pending && <Question question={part.data} chat={chat} />;
  }
}

function Tool({ part, chat }) {
  const respond = (approved) => chat.addToolApprovalResponse({ id: part.approval.id, approved });
  return (
    <li>
      {`${getToolName(part)} (${part.toolMetadata.status})`}
      {part.state === "approval-requested" && (
        <>
          <code>{JSON.stringify(part.input)}</code>
          <button onClick={() => respond(true)}>Approve</button>
          <button onClick={() => respond(false)}>Deny</button>
        </>
      )}
    </li>
  );
}

function Question({ question, chat }) {
  const answer = (value) => chat.sendMessage(undefined, { body: { resume: { [question.id]: value } } });
  const words = (value) => (typeof value === "string" ? value : JSON.stringify(value));
  return (
    <form action={(fields) => void answer(fields.get("answer"))}>
      {words(question.value?.question ?? question.value)}
      {question.options?.map((option, index) => (
        <button key={index} type="button" onClick={() => answer(option)}>
          {words(option)}
        </button>
      )) ?? <input name="answer" aria-label="Answer" />}
    </form>
  );
}

fetch(`${API}/ai-sdk/${id}/messages`)
  .then((response) => response.json())
  .then((messages) => createRoot(document.getElementById("root")).render(<Chat messages={messages} />));
