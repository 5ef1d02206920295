// Prints the TypeScript types of the published event schema.
import { readFileSync } from "node:fs";
import { compile } from "json-schema-to-typescript";

const schema = JSON.parse(readFileSync(new URL("../../docs/events.schema.json", import.meta.url), "utf8"));

// An event is closed, but the objects that an app puts inside one hold anything.
for (const definition of Object.values(schema.$defs)) {
  for (const field of Object.values(definition.properties)) {
    if (field.type === "object") field.tsType = "Record<string, unknown>";
    else if (Object.keys(field).length === 0) field.tsType = "unknown";
  }
  // Bare names would hide the globals `Error` and `Event`.
  if (definition.properties.type) definition.title += "Event";
}

const bannerComment = "// Generated from docs/events.schema.json by `npm run types`. Do not edit.";
const options = { bannerComment, additionalProperties: false, style: { printWidth: 110 } };
process.stdout.write(await compile({ ...schema, title: "WireEvent" }, "WireEvent", options));
