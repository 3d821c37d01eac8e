// Builds the JavaScript, the page and the declarations in dist/. kernels.ts must have built dist/wasm/ first.
import { chmodSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { buildBundles } from "./bundles.ts";
import { buildDeclarations } from "./declarations.ts";
import { formatBundledLicenses } from "./licenses.ts";
import { buildPageHtml } from "./page.ts";

for (const name of readdirSync("dist")) if (name !== "wasm") rmSync(`dist/${name}`, { recursive: true });
writeFileSync("dist/BUNDLED-LICENSES.txt", formatBundledLicenses(await buildBundles()));
chmodSync("dist/cli.cjs", 0o755);
writeFileSync("dist/verify.html", buildPageHtml());
buildDeclarations();
