// Sources that other programs write, and the conversion commands that findings name.
import { execFileSync } from "node:child_process";
import { stringify } from "csv-stringify/sync";
import { expect, test } from "vitest";
import { auditSources } from "../support/archives.ts";
import { readContainerFiles } from "../support/containers.ts";
import { createChain, createWorkspace, formatJsonLines } from "../support/records.ts";

const chain = createChain(3);
const lines = formatJsonLines(chain);
const rows = chain.map((receipt) => ({
  id: receipt.id,
  receipt_hash: receipt.receipt_hash,
  body: JSON.stringify(receipt),
}));
const compress = (program) => execFileSync(program, ["-c"], { input: lines });

const CONVERTIBLE_FORMATS = [
  ["zstd", "a.jsonl.zst", () => compress("zstd")],
  ["xz", "export", () => compress("xz")],
  ["CSV", "export.csv", () => stringify(rows, { header: true, bom: true, record_delimiter: "windows" })],
  ["CSV", "export.txt", () => stringify(rows, { header: true, delimiter: ";" })],
  ["CSV", "export.tsv", () => stringify(rows, { header: true, delimiter: "\t" })],
  ["UTF-16", "a.jsonl", () => Buffer.from(`\ufeff${lines}`, "utf16le")],
  ["UTF-16LE", "export", () => Buffer.from(lines, "utf16le")],
  ["UTF-16BE", "export", () => Buffer.from(lines, "utf16le").swap16()],
];

test.each(CONVERTIBLE_FORMATS)("the remedy for %s in %s leads to every record", async (format, name, create) => {
  const { path, directory } = createWorkspace({ [name]: create() });
  const { summary } = await auditSources(path(name));
  expect(summary).toMatchObject({ verdict: "incomplete", failed: 0, findings: [{ code: "unread-source" }] });
  const [, formatName, command] = /is in (\S+),.*`(.*)`/.exec(summary.findings[0].message);
  expect(formatName).toBe(format);
  execFileSync("sh", ["-c", command.replace("NEW_FILE", "converted").replace("FILE", name)], { cwd: directory });
  expect((await auditSources(path("converted"))).summary).toMatchObject({ verdict: "verified", verified: 3 });
});

test.each([
  ["on a pipe", "zip -q - -", "-"],
  ["with -fz", "cat > a; zip -qfz out.zip a; cat out.zip", "a"],
])("what Info-ZIP writes %s is complete", async (_mode, command, key) => {
  const zip = execFileSync("sh", ["-c", command], { input: "first", cwd: createWorkspace().directory });
  expect(await readContainerFiles(zip)).toEqual({ files: { [key]: "first" } });
});
