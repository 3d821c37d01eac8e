// npm run fuzz:doubles -- [MILLIONS]
// Compares the kernel's numbers with the host's, as text and as values, and its legacy ones with the js engine's.
import { canonicalize, canonicalizeText } from "receipt-hash";
import { Random } from "../../bench/random.ts";
import { generateEdgeCaseDecimals } from "../support/decimals.ts";
import { generateNumber } from "../support/random-content.ts";

const total = Number(process.argv[2] ?? 100) * 1e6;
let comparedCount = 0;
for (let seed = 1; comparedCount < total; seed++) {
  const literals = generateEdgeCaseDecimals(seed, 50_000);
  const random = new Random(seed);
  literals.push(...Array.from({ length: 50_000 }, () => generateNumber(random).toExponential()));
  const values = literals.map(Number);
  const expected = JSON.stringify(values);
  const fromText = Buffer.from(
    canonicalizeText(`[${literals}]`, "rfc-8785-jcs", { engine: "wasm", roundIntegers: true }),
  ).toString();
  for (const actual of [fromText, canonicalize(values)].filter((text) => text !== expected)) {
    const written = actual.slice(1, -1).split(",");
    const index = values.findIndex((value, position) => String(value) !== written[position]);
    throw new Error(`Seed ${seed}: ${literals[index]} became ${written[index]}, not ${values[index]}`);
  }
  const [wasmOutput, jsOutput] = ["wasm", "js"].map((engine) =>
    Buffer.from(canonicalizeText(`[${literals}]`, "legacy-sortkeys-json-v0", { engine })),
  );
  if (!wasmOutput.equals(jsOutput)) throw new Error(`Seed ${seed}: the engines format a legacy number differently`);
  comparedCount += literals.length;
}
console.log(`${comparedCount} numbers match the host`);
