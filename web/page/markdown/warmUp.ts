import { Blocks } from "./blocks";
import { renderBlock } from "./render";

const SAMPLES = [
  "# A\n\nSome **bold**, *odd* `code` and a [link](https://a.example).",
  "1. One\n   - two\n\n> Three",
  "| A |\n|-|\n| B |",
  "```python\nif a: b('c')\n```",
];

/** The first use of the parser, sanitiser and highlighter is slow, so it happens before an answer waits on it. */
export function warmUp([sample, ...rest] = [...SAMPLES, ...SAMPLES]): void {
  if (sample === undefined) return;
  const blocks = new Blocks();
  for (const block of [...blocks.push(sample), ...blocks.open(true)]) renderBlock(block, true);
  setTimeout(warmUp, 30, rest);
}
