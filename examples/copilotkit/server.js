// CopilotKit's runtime, with graphwire as its agent.
import { fileURLToPath } from "node:url";
import { HttpAgent } from "@ag-ui/client";
import express from "express";

process.env.COPILOTKIT_TELEMETRY_DISABLED ??= "true";
const { CopilotRuntime } = await import("@copilotkit/runtime/v2");
const { createCopilotNodeListener } = await import("@copilotkit/runtime/v2/node");

const API = process.env.GRAPHWIRE_URL ?? "http://127.0.0.1:8000";

// A plain HttpAgent works too, but its Stop only drops the connection, and the run goes on.
class GraphwireAgent extends HttpAgent {
  abortRun() {
    const headers = { ...this.headers, "content-type": "application/json" };
    const url = `${API}/threads/${encodeURIComponent(this.threadId)}/cancel`;
    fetch(url, { method: "POST", headers }).catch(() => super.abortRun());
  }
}

const runtime = new CopilotRuntime({ agents: { default: new GraphwireAgent({ url: `${API}/ag-ui` }) } });
const here = (name) => fileURLToPath(new URL(name, import.meta.url));

const server = express()
  .all("/api/copilotkit{/*rest}", createCopilotNodeListener({ runtime, basePath: "/api/copilotkit" }))
  .get("/", (_, response) => response.sendFile("index.html", { root: here(".") }))
  .use(express.static(here("dist")))
  .listen(process.env.PORT ?? 8001, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
