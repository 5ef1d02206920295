import type { Chat } from "graphwire";
import type { ComponentType } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Conversation } from "./Conversation";
import { t } from "./i18n";
import { Icon } from "./Icon";
import { useOpenChat } from "./session";
import { settings } from "./settings";
import { ThreadList } from "./ThreadList";

export function App({ Panel }: { Panel?: ComponentType<{ chat: Chat }> }) {
  const [chat, open] = useOpenChat();
  const [drawer, setDrawer] = useDrawer();
  const go = (thread?: string) => (open(thread), setDrawer(false));
  return (
    <>
      <nav class={drawer ? "sidebar open" : "sidebar"} aria-label={t.chats}>
        <div class="bar">
          <span class="brand">{settings.title}</span>
          <button
            id="hide-chats"
            class="round narrow"
            aria-label={t.hideChats}
            onClick={() => setDrawer(false)}
          >
            <Icon name="close" />
          </button>
        </div>
        <button class="new-chat" onClick={() => go()}>
          <Icon name="plus" /> {t.newChat}
        </button>
        <ThreadList chat={chat} open={go} />
      </nav>
      {drawer && <div class="scrim" onClick={() => setDrawer(false)} />}
      <main inert={drawer}>
        <header class="bar">
          <button
            id="show-chats"
            class="round narrow"
            aria-label={t.showChats}
            onClick={() => setDrawer(true)}
          >
            <Icon name="menu" />
          </button>
          <h1>{settings.title}</h1>
          <button class="round narrow" aria-label={t.newChat} onClick={() => go()}>
            <Icon name="plus" />
          </button>
        </header>
        <Conversation key={chat.thread} chat={chat} />
      </main>
      {Panel && <Panel chat={chat} />}
    </>
  );
}

/** On a narrow screen the thread list covers the page, so focus moves in and out with it. */
function useDrawer() {
  const [open, setOpen] = useState(false);
  const used = useRef(false);
  useLayoutEffect(() => {
    if ((used.current ||= open)) document.getElementById(open ? "hide-chats" : "show-chats")?.focus();
    if (!open) return;
    const listening = new AbortController();
    const { signal } = listening;
    addEventListener("keydown", ({ key }) => key === "Escape" && setOpen(false), { signal });
    matchMedia("(max-width: 800px)").addEventListener("change", () => setOpen(false), { signal });
    return () => listening.abort();
  }, [open]);
  return [open, setOpen] as const;
}
