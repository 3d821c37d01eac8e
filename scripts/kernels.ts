// Builds dist/wasm/: generated kernel sources, then the WebAssembly modules and their loaders.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import asc from "assemblyscript/asc";
import { generateDecades } from "./generate/decades.ts";
import { generateFieldArithmetic } from "./generate/field-arithmetic.ts";
import { generateHexValues } from "./generate/hex-values.ts";
import { generatePowersOfTen } from "./generate/powers-of-ten.ts";
import { generateSha256Blocks } from "./generate/sha256-blocks.ts";
import { generateSha512Block } from "./generate/sha512-block.ts";
import { generateSplitPowers } from "./generate/split-powers.ts";

/** Compiles one module, and writes a loader for each condition of its entry under `imports` in package.json. */
async function buildModule(name: string, entry: string, { isOptional = false } = {}): Promise<void> {
  const file = `dist/wasm/${name}.wasm`;
  const names = process.env.WASM_NAMES ? ["--debug"] : [];
  const { error } = await asc.main([entry, "--outFile", file, ...names], { stderr: process.stderr });
  if (error) throw error;
  const base64 = JSON.stringify(readFileSync(file, "base64"));
  const generateCompilingLoader = (bytes: string): string =>
    `export const compile = () => new WebAssembly.Module(${bytes});\n`;
  writeFileSync(`dist/wasm/${name}.js`, generateCompilingLoader(`decodeBytes(atob(${base64}))`) + DECODE_BYTES);
  // Node 20's atob is written in JavaScript, and alone would take longer than everything else at start-up.
  writeFileSync(`dist/wasm/${name}.node.js`, generateCompilingLoader(`Buffer.from(${base64}, "base64")`));
  // Workers and the edge routes of Next.js cannot compile bytes during a request, but can import a module.
  const generateImportingLoader = (specifier: string): string =>
    `import module from "${specifier}";\nexport const compile = () => module;\n`;
  writeFileSync(`dist/wasm/${name}.edge-light.js`, generateImportingLoader(`./${name}.wasm?module`));
  const workerdLoader = isOptional ? generateStartupLoader(base64) : generateImportingLoader(`./${name}.wasm`);
  writeFileSync(`dist/wasm/${name}.workerd.js`, workerdLoader);
}

/**
 * wrangler uploads every imported `.wasm` file, even if tree shaking removes its importer. Embedded bytes are removed
 * with their users, and workerd compiles them at start-up under `allow_eval_during_startup` (default since 2025-06-01).
 */
function generateStartupLoader(base64: string): string {
  return `const result = /* @__PURE__ */ (() => {
  try {
    return new WebAssembly.Module(decodeBytes(atob(${base64})));
  } catch (error) {
    return error;
  }
})();
export function compile() {
  if (result instanceof Error) throw result;
  return result;
}
${DECODE_BYTES}`;
}

const DECODE_BYTES = `function decodeBytes(text) {
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}
`;

rmSync("dist/wasm", { recursive: true, force: true });
mkdirSync("dist/wasm", { recursive: true });
mkdirSync("build/assembly", { recursive: true });
const generators = {
  decades: generateDecades,
  "field-arithmetic": generateFieldArithmetic,
  "hex-values": generateHexValues,
  "powers-of-ten": generatePowersOfTen,
  "sha256-blocks": generateSha256Blocks,
  "sha512-block": generateSha512Block,
  "split-powers": generateSplitPowers,
};
for (const [name, generate] of Object.entries(generators)) writeFileSync(`build/assembly/${name}.ts`, generate());
await buildModule("core", "assembly/index.ts");
await buildModule("curves", "assembly/curves/index.ts", { isOptional: true });
