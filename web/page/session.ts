// Which thread is open. The address holds it, so a reload, a link and the Back button all work.
import { Chat } from "graphwire";
import { useEffect, useState } from "preact/hooks";
import { url } from "./settings";

export function addressOf(thread?: string): string {
  const address = new URL(location.href);
  if (thread) address.searchParams.set("thread", thread);
  else address.searchParams.delete("thread");
  return address.href;
}

function chatInAddress(): Chat {
  return new Chat({ url, thread: new URLSearchParams(location.search).get("thread") || undefined });
}

export function useOpenChat(): [Chat, (thread?: string) => void] {
  const [chat, setChat] = useState(chatInAddress);
  useEffect(() => {
    const follow = () => setChat(chatInAddress());
    addEventListener("popstate", follow);
    return () => removeEventListener("popstate", follow);
  }, []);
  const open = (thread?: string) => {
    if (thread === chat.thread) return;
    if (addressOf(thread) !== location.href) history.pushState(null, "", addressOf(thread));
    setChat(chatInAddress());
  };
  return [chat, open];
}
