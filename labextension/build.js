// What this builds is committed, so that installing jazz-nb needs no Node.
import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { env } from "node:process";
import { build } from "esbuild";
import { compile } from "json-schema-to-typescript";

const generated = "/* Generated from labextension/ by `npm run build`. Do not edit. */";
const licence = readFileSync("node_modules/preact/LICENSE", "utf8").trim();
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

/** Writes the wire's pydantic models as TypeScript. It needs a Python that has jazz-nb's dependencies. */
async function writeProtocol() {
  const python = env.PYTHON ?? "python3";
  const printed = execFileSync(python, ["-m", "labextension.wire_schema"], { cwd: "..", stdio: ["ignore", "pipe", "inherit"] });
  const { $defs } = JSON.parse(printed);
  const anyOf = Object.keys($defs).map((name) => ({ $ref: `#/$defs/${name}` }));
  const options = {
    additionalProperties: false,
    bannerComment: "/* Generated from the models in jazz_nb/views/ and jazz_nb/server/ by `npm run build`. Do not edit. */",
    style: { printWidth: 120 },
  };
  writeFileSync("src/protocol.ts", await compile({ anyOf, $defs }, "Wire", options));
}

async function bundle(outdir, options) {
  rmSync(outdir, { recursive: true, force: true });
  await build({
    outdir,
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    banner: { js: generated, css: generated },
    footer: { js: `/*! Includes Preact.\n\n${licence}\n*/` },
    ...options,
  });
}

await writeProtocol();
await bundle("../jazz_nb/views/static", { entryPoints: ["src/panel.tsx", "src/inspector.tsx"] });
// JupyterLab's builder goes on from here. The page provides the dependencies.
await bundle("lib", { entryPoints: ["src/lab/index.ts"], external: Object.keys(dependencies) });
const builder = "node_modules/@jupyter/builder/lib/build-labextension.js";
const core = "node_modules/@jupyterlab/core-meta/core.package.json";
execFileSync("node", [builder, "--core-package-file", core, "."], { stdio: "inherit" });
copyFileSync("node_modules/preact/LICENSE", "prebuilt/static/preact.LICENSE.txt"); // the builder strips comments
