// npm run bench -- [DIRECTORY] [--only PATTERN] [--chart FILE.svg]
import { writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { renderChart } from "./chart.ts";
import type { ComparisonResult } from "./compare.ts";
import { generateInputs, readInputs } from "./inputs.ts";
import { runAndPrintGroup } from "./print.ts";
import { createByteGroups } from "./suites/bytes.ts";
import { createJsonGroups } from "./suites/json.ts";
import { createRecordGroups } from "./suites/records.ts";
import { createResumableGroups } from "./suites/resumable.ts";
import { createSaltGroups } from "./suites/salts.ts";
import { createTextGroups } from "./suites/text.ts";

const options = { only: { type: "string", default: "" }, chart: { type: "string" } } as const;
const { values, positionals } = parseArgs({ allowPositionals: true, options });
const inputs = positionals[0] ? readInputs(positionals[0]) : generateInputs();

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`);
const results = new Map<string, ComparisonResult[]>();
for (const group of [
  ...createTextGroups(inputs),
  ...createJsonGroups(inputs),
  ...createByteGroups(),
  ...createResumableGroups(),
  ...createSaltGroups(),
  ...createRecordGroups(),
]) {
  if (new RegExp(values.only, "i").test(group.title)) results.set(group.title, await runAndPrintGroup(group));
}
if (values.chart) writeFileSync(values.chart, renderChart(results));
