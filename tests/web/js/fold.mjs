// Reads lists of events from standard input, and prints the view after each event of each list.
import { readFileSync } from "node:fs";

const { fold, View } = await import(process.env.CLIENT);

// A fold that changed its arguments would throw on these.
function frozen(value) {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  Object.values(value).forEach(frozen);
  return Object.freeze(value);
}

const views = JSON.parse(readFileSync(0, "utf8")).map((events) => {
  let view = new View();
  return events.map((event) => (view = frozen(fold([frozen(event)], view))));
});
process.stdout.write(JSON.stringify(views));
