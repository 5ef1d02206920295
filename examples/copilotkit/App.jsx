import { CopilotChat, CopilotKitProvider, useFrontendTool, useInterrupt } from "@copilotkit/react-core/v2";
import "@copilotkit/react-core/v2/styles.css";
import { createRoot } from "react-dom/client";

const threadId = (sessionStorage.thread ??= crypto.randomUUID());

// CopilotKit takes any Standard Schema. graphwire's own content needs no checking.
const anything = { "~standard": { version: 1, vendor: "example", validate: (value) => ({ value }) } };
const activities = [
  {
    activityType: "stage",
    content: anything,
    render: ({ content }) => <p>{`${content.text || content.stage} (${content.progress})`}</p>,
  },
  {
    activityType: "citation",
    content: anything,
    render: ({ content }) => <p>Sources: {content.docs.map((doc) => doc.title).join(", ")}</p>,
  },
];

function Question({ interrupt, resolve }) {
  const { options = [], approval } = interrupt.metadata;
  return (
    <p>
      {interrupt.message}
      {options.map((option, index) => (
        <button key={index} style={{ margin: "0.5rem" }} onClick={() => resolve(option, interrupt.id)}>
          {approval ? ["Approve", "Reject"][index] : String(option)}
        </button>
      ))}
    </p>
  );
}

function Chat() {
  useFrontendTool({ name: "time_zone", handler: async () => Intl.DateTimeFormat().resolvedOptions().timeZone });
  useInterrupt({
    render: ({ interrupts, resolve }) =>
      interrupts.map((each) => <Question key={each.id} interrupt={each} resolve={resolve} />),
  });
  return <CopilotChat threadId={threadId} attachments={{ enabled: true }} />;
}

createRoot(document.getElementById("root")).render(
  <CopilotKitProvider runtimeUrl="/api/copilotkit" renderActivityMessages={activities} enableInspector={false}>
    <Chat />
  </CopilotKitProvider>,
);
