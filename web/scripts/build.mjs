// Bundles the client, the page and the page with its inspector into the folder named by the first argument.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = fileURLToPath(new URL("..", import.meta.url));
const outdir = resolve(process.argv[2]);

const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: { graphwire: "client/src/index.ts", page: "page/main.tsx", dev: "page/inspector/main.tsx" },
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome116", "firefox124", "safari17.4"],
  charset: "utf8",
  legalComments: "none",
  banner: { js: "/*! graphwire, MIT. The licences of bundled libraries are in licenses.txt. */" },
  // Inside a <script>, a library's "<!--" and "<script" would hide the closing tag until this comes.
  footer: { js: "//-->" },
  metafile: true,
  logLevel: "warning",
});

function licence(folder) {
  const read = (name) => readFileSync(join(root, folder, name), "utf8");
  const { name, version, license } = JSON.parse(read("package.json"));
  const files = readdirSync(join(root, folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} is bundled but has no licence file.`);
  return [`${name} ${version} (${license})`, ...files.sort().map(read)].join("\n\n");
}

const folders = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
);
const licences = [...new Set(folders)].sort().map(licence);
writeFileSync(join(outdir, "licenses.txt"), licences.join(`\n\n${"=".repeat(80)}\n\n`));
