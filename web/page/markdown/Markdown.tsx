import { useLayoutEffect, useRef } from "preact/hooks";
import { Blocks, lex, type Block } from "./blocks";
import { renderBlock } from "./render";

const CHARS_PER_FRAME = 1000;
const BLOCKS_PER_GROUP = 24;

export function Markdown({ text, streaming }: { text: string; streaming: boolean }) {
  const root = useRef<HTMLDivElement>(null);
  const writer = useRef<Writer>(null);
  useLayoutEffect(
    () => (writer.current ??= new Writer(root.current!)).show(text, streaming),
    [text, streaming],
  );
  useLayoutEffect(() => () => writer.current?.stop(), []);
  return <div class="markdown" dir="auto" ref={root} />;
}

/** Draws each finished block once, and a bounded amount in any frame, however long the text is. */
class Writer {
  #text = "";
  #streaming = false;
  #written = 0;
  #blocks = new Blocks();
  #group?: HTMLElement;
  #open: ChildNode[] = [];
  #frame?: number;

  constructor(private readonly root: HTMLElement) {}

  show(text: string, streaming: boolean): void {
    // While it streams a text only grows. When it ends, it may have been replaced.
    const grew = streaming || (this.#streaming && text.startsWith(this.#text));
    [this.#text, this.#streaming] = [text, streaming];
    if (!grew) this.#writeWhole();
    else if (this.#frame === undefined) this.#writeMore();
  }

  stop(): void {
    if (this.#frame !== undefined) cancelAnimationFrame(this.#frame);
    this.#frame = undefined;
  }

  #writeMore(): void {
    const piece = this.#text.slice(this.#written, this.#written + CHARS_PER_FRAME);
    this.#written += piece.length;
    const behind = this.#written < this.#text.length;
    const growing = behind || this.#streaming;
    for (const node of this.#open) node.remove();
    for (const block of this.#blocks.push(piece)) this.#add(block, true);
    this.#open = this.#blocks.open(growing).flatMap((block) => this.#add(block, !growing));
    this.#frame = behind ? requestAnimationFrame(() => this.#writeMore()) : undefined;
    if (!growing && this.#blocks.hasDefinitions) this.#writeWhole();
  }

  #writeWhole(): void {
    this.stop();
    this.root.replaceChildren();
    [this.#group, this.#open, this.#written] = [undefined, [], this.#text.length];
    for (const token of lex(this.#text)) this.#add({ token, continued: false }, true);
  }

  /** Blocks sit in groups, so that layout passes over each full group in one step. */
  #add(block: Block, finished: boolean): ChildNode[] {
    const full = finished && !block.continued && this.#group?.children[BLOCKS_PER_GROUP];
    if (!this.#group || full) this.#group = this.root.appendChild(document.createElement("div"));
    const nodes = [...renderBlock(block, finished).childNodes];
    this.#group.append(...nodes);
    return nodes;
  }
}
