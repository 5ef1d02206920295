import { render, type ComponentProps } from "preact";
import { App } from "./App";
import { t } from "./i18n";
import { warmUp } from "./markdown/warmUp";
import "./styles/base.css";
import "./styles/frame.css";
import "./styles/turn.css";
import "./styles/questions.css";
import "./styles/markdown.css";

export function start(props: ComponentProps<typeof App> = {}): void {
  document.documentElement.lang = t.lang;
  render(<App {...props} />, document.getElementById("app")!);
  setTimeout(warmUp, 100);
}
