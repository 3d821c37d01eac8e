// A format that we cannot read leaves the run incomplete, wherever the file is.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { stringify } from "csv-stringify/sync";
import { expect, test } from "vitest";
import { auditSources } from "../../support/archives.ts";
import { createTar } from "../../support/containers.ts";
import { createChain, createWorkspace, formatJsonLines } from "../../support/records.ts";

const chain = createChain(3);
const lines = formatJsonLines(chain);
const rows = chain.map((receipt) => ({
  id: receipt.id,
  receipt_hash: receipt.receipt_hash,
  body: JSON.stringify(receipt),
}));

test.each([
  ["zstd", "a.jsonl.zst", () => Buffer.from("28b52ffd00", "hex")],
  ["xz", "export", () => Buffer.from("fd377a585a0000", "hex")],
  ["CSV", "export.txt", () => stringify(rows, { header: true, delimiter: ";" })],
  ["UTF-16", "a.jsonl", () => Buffer.from(`\ufeff${lines}`, "utf16le")],
  ["UTF-16BE", "export", () => Buffer.from(lines, "utf16le").swap16()],
  ["7-Zip", "a.7z", () => Buffer.from("377abcaf271c0004", "hex")],
  ["Parquet", "part-0", () => "PAR1\x15\x04"],
  ["Brotli", "a.jsonl.br", () => Buffer.from("1b0300", "hex")],
  ["SQLite", "a.db", () => `SQLite format 3\0${lines}`],
])("%s in %s is incomplete, whether it is named or found", async (format, name, create) => {
  const content = create();
  const { path } = createWorkspace({
    [`in/${name}`]: content,
    "in/good.jsonl": lines,
    "in.tgz": gzipSync(await createTar({ [name]: content, "good.jsonl": lines })),
  });
  for (const sources of [[path("in/good.jsonl"), path(`in/${name}`)], path("in"), path("in.tgz")])
    expect((await auditSources(sources)).summary).toMatchObject({
      verdict: "incomplete",
      verified: 3,
      findings: [{ code: "unread-source", message: expect.stringContaining(format) }],
    });
});

test("text in those formats that mentions no record is only listed", async () => {
  const notes = { "in/notes.txt": Buffer.from("\ufeffHello", "utf16le"), "in/costs.csv": "a,b\n1,2\n" };
  const { summary } = await auditSources(createWorkspace({ "in/a.jsonl": lines, ...notes }).path("in"));
  expect(summary).toMatchObject({ verdict: "verified", skippedFiles: 2 });
});

test("a head of quotes and commas is classified without backtracking", async () => {
  const { summary } = await auditSources(createWorkspace({ "in/a": '",'.repeat(600), "in/b": lines }).path("in"));
  expect(summary).toMatchObject({ verdict: "verified", skippedFiles: 1 });
});

test("JSON Lines below a line with commas are not taken for CSV", async () => {
  const { summary } = await auditSources(createWorkspace({ data: `Hello, Ann\n${lines}` }).path("data"));
  expect(summary).toMatchObject({ verdict: "failed", verified: 3, failed: 1 });
});

test.each(["--label=handover", "--format=v7"])("a .tar.gz made with %s is read in a directory", async (flag) => {
  const edited = formatJsonLines([{ ...chain[0], id: "edited" }]);
  const { path, directory, write } = createWorkspace({ "in/a.jsonl": lines, "b.jsonl.gz": gzipSync(edited) });
  execFileSync("tar", [flag, "-czf", "b.tar.gz", "b.jsonl.gz"], { cwd: directory });
  write("in/b.tar.gz", readFileSync(path("b.tar.gz")));
  expect((await auditSources(path("in"))).summary).toMatchObject({ verdict: "failed", verified: 3, failed: 1 });
});
