// Builds dist/types/: one set of declarations for ES modules and CommonJS, with the `dom` library or without.
import { execSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { posix, sep } from "node:path";
import { ENTRY_NAMES } from "./bundles.ts";

const OUTPUT_DIRECTORY = "dist/types";
const WEB_CRYPTO_MODULE = "core/web-crypto";

/** The source uses these as globals, which only `dom` declares. In the declarations they become imports. */
function importWebCryptoTypes(file: string): void {
  const text = readFileSync(`${OUTPUT_DIRECTORY}/${file}`, "utf8");
  if (file === `${WEB_CRYPTO_MODULE}.d.ts` || !/\b(CryptoKey|JsonWebKey)\b/.test(text)) return;
  const path = posix.relative(posix.dirname(file), WEB_CRYPTO_MODULE);
  writeFileSync(`${OUTPUT_DIRECTORY}/${file}`, `import type { CryptoKey, JsonWebKey } from "./${path}.ts";\n${text}`);
}

export function buildDeclarations(): void {
  execSync("tsc --project tsconfig.build.json", { stdio: "inherit" });
  for (const file of readdirSync(OUTPUT_DIRECTORY, { recursive: true, encoding: "utf8" }))
    if (file.endsWith(".d.ts")) importWebCryptoTypes(file.replaceAll(sep, "/"));
  // An ES module may import CommonJS under every setting, but not the other way round.
  writeFileSync(`${OUTPUT_DIRECTORY}/package.json`, '{ "type": "commonjs" }\n');
  for (const entry of ENTRY_NAMES)
    writeFileSync(`${OUTPUT_DIRECTORY}/${entry}.d.mts`, `export * from "./${entry}.js";\n`);
}
