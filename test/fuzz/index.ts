// npm run fuzz -- [MINUTES] [SEED] [TARGET] [FIRST_CASE]
// Runs the targets in targets/ in turn, or those whose names match the pattern TARGET, and stops at the first finding.
// A case depends only on SEED and its index, so a finding can be replayed on any machine.
import { readdirSync } from "node:fs";
import { Random } from "../../bench/random.ts";
import type { FuzzTarget } from "./target.ts";

const TIME_SLICE_MS = 100;
const [minutes = "60", seed = "1", pattern = "", firstCase = "0"] = process.argv.slice(2);

const targets: FuzzTarget[] = [];
for (const name of readdirSync(new URL("targets", import.meta.url)).sort()) {
  const exported: FuzzTarget[] = Object.values(await import(`./targets/${name}`)).flat() as FuzzTarget[];
  targets.push(...exported.filter((target) => new RegExp(pattern).test(target.name)));
}
if (targets.length === 0) throw new Error(`no target's name matches ${pattern}`);

const caseCounts = targets.map(() => 0);
for (const end = Date.now() + Number(minutes) * 60_000; Date.now() < end; ) {
  for (const [index, target] of targets.entries()) {
    for (const sliceEnd = Date.now() + TIME_SLICE_MS; Date.now() < sliceEnd; caseCounts[index]++) {
      const caseIndex = Number(firstCase) + caseCounts[index];
      try {
        await target.run(new Random(new Random(Number(seed)).nextUint32() + caseIndex));
      } catch (error) {
        console.error(`To replay this finding: npm run fuzz -- 0.01 ${seed} '^${target.name}$' ${caseIndex}`);
        throw error;
      }
    }
  }
}
console.log("No finding. Cases run:");
for (const [index, { name }] of targets.entries()) console.log(`  ${name}: ${caseCounts[index]}`);
