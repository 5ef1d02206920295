// Splits growing Markdown into blocks that are finished and a short tail that may still change.
import { Lexer, type Token, type Tokens } from "marked";
import remend from "remend";

export interface Block {
  token: Token;
  /** It carries on the block before it, which grew too long to draw again in every frame. */
  continued: boolean;
}

const MAX_TAIL = 3000;
const SURE_LENGTH = 12;
// A model stuck in a loop can nest quotes or lists deeply enough to crash the tab's layout.
const TOO_DEEP = /^ *(?:> ?|[-*+] |\d+[.)] ){100}/m;
const MENDING = { linkMode: "text-only", katex: false, htmlTags: false, images: false } as const;

export function lex(text: string): Token[] {
  if (TOO_DEEP.test(text)) return [literal(text)];
  try {
    return Lexer.lex(text).filter((token) => token.type !== "space");
  } catch {
    return [literal(text)];
  }
}

/** Text that cannot be read as Markdown is still shown, as raw HTML is: letter for letter. */
function literal(text: string): Token {
  return { type: "html", raw: text, text, block: true, pre: false };
}

export class Blocks {
  /** A link definition changes text anywhere, so such an answer is read again whole when it ends. */
  hasDefinitions = false;
  #tail = "";
  #continued = false;

  /** Adds text, and gives the blocks that it finished. */
  push(text: string): Block[] {
    this.#tail += text.replaceAll("\r", "");
    const tokens = lex(this.#tail);
    this.hasDefinitions ||= tokens.some((token) => token.type === "def");
    const finished = this.#finish(tokens);
    return this.#tail.length > MAX_TAIL ? [...finished, ...this.#cut()] : finished;
  }

  /** With `growing`, marks that are still open are closed, so that `**` does not flash by. */
  open(growing: boolean): Block[] {
    const mend = growing && !/^ *(```|~~~)/m.test(this.#tail);
    return this.#label(lex(mend ? remend(this.#tail, MENDING) : this.#tail));
  }

  #finish(tokens: Token[]): Block[] {
    let open = tokens.length - 1;
    // A block that has barely begun may yet join the one before it, as "2" becomes "2. item".
    if (open > 0 && tokens[open]!.raw.length < SURE_LENGTH) open--;
    const start = open > 0 ? this.#startOf(tokens, open) : -1;
    return start > 0 ? this.#take(tokens.slice(0, open), this.#tail.slice(start), false) : [];
  }

  /** Searches from the end, because the lexer's `raw` strings do not always add up to the source. */
  #startOf(tokens: Token[], index: number): number {
    const before = (end: number, { raw }: Token) =>
      this.#tail.slice(0, Math.max(end, 0)).lastIndexOf(raw.trimEnd());
    return tokens.slice(index).reduceRight(before, this.#tail.length);
  }

  #cut(): Block[] {
    const tokens = lex(this.#tail);
    if (tokens.length > 1 && tokens.at(-1)!.raw.length < SURE_LENGTH) return [];
    const [head, rest] = split(this.#tail, tokens.at(-1));
    return this.#take(lex(head), rest, true);
  }

  #take(tokens: Token[], rest: string, continued: boolean): Block[] {
    const blocks = this.#label(tokens);
    [this.#tail, this.#continued] = [rest, continued];
    return blocks;
  }

  #label(tokens: Token[]): Block[] {
    return tokens.map((token, index) => ({ token, continued: index === 0 && this.#continued }));
  }
}

/** Cuts one long block in two, and repeats in the second what makes it the same kind of block. */
function split(text: string, token: Token | undefined): [string, string] {
  if (token?.type === "list" && token.items.length > 1) return splitList(text, token as Tokens.List);
  const fenced = token?.type === "code" && token.codeBlockStyle !== "indented";
  const headLines = fenced ? 1 : token?.type === "table" ? 2 : 0;
  const lines = token?.raw.split("\n", headLines) ?? [];
  const head = lines.map((line) => `${line.slice(0, MAX_TAIL / 8)}\n`).join("");
  const body = text.trimEnd();
  const breaks = ["\n", ". ", "。", " "].map((mark) => body.lastIndexOf(mark) + mark.length);
  const at = breaks.find((index) => index > text.length / 2) ?? text.search(/.$/su);
  return [text.slice(0, at), head + text.slice(at)];
}

function splitList(text: string, list: Tokens.List): [string, string] {
  const at = text.lastIndexOf("\n", text.lastIndexOf(list.items.at(-1)!.raw.trim())) + 1;
  if (at <= 1) return split(text, undefined);
  const number = Number(list.start) + list.items.length - 1;
  return [text.slice(0, at), text.slice(at).replace(/^( *)\d+/, `$1${number}`)];
}
