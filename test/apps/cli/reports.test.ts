import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { VERSION } from "../../../src/core/version.ts";
import { computeSha256 } from "../../support/common.ts";
import {
  createChain,
  createReceipt,
  createSharedChain,
  createWorkspace,
  formatJsonLines,
  ISSUER,
  UNTRUSTED_SIGNER,
} from "../../support/records.ts";

function runReports(files, flags = "") {
  const { run, path } = createWorkspace(files);
  const { status } = run(`verify a.jsonl --public-key issuer.pub --report r.html --report r.CSV ${flags}`.trim());
  const html = readFileSync(path("r.html"), "utf8");
  const text = html.replace(/<style>.*<\/style>|<wbr>/gs, "").replace(/(?:<[^>]*>|\s)+/g, " ");
  const script =
    "import csv, json, sys; print(json.dumps(list(csv.DictReader(open(sys.argv[1], encoding='utf-8-sig', newline='')))))";
  const rows = JSON.parse(execFileSync("python3", ["-c", script, path("r.CSV")], { maxBuffer: 2 ** 26 }));
  return { status, text, rows };
}

test("the report says what it is about", () => {
  const [first, second] = [createSharedChain("abab"), createSharedChain("cc")];
  const data = formatJsonLines([...first.slice(1), ...second]);
  const flags = `--since ${first[0].receipt_hash} --head ${first[3].receipt_hash} --round-integers --content c --salt-file s`;
  const before = Math.floor(Date.now() / 1000) * 1000;
  const { text } = runReports({ "a.jsonl": data, "c/x": "", s: "a secret of some length" }, flags);
  for (const part of [
    `a.jsonl ${data.length.toLocaleString("en")} ${computeSha256(data)}`,
    `Trusted keys ${computeSha256(Buffer.from(ISSUER.spki, "base64"))}`,
    "Content c (1 file)",
    `Expected heads ${first[3].receipt_hash} Earlier audits ended at ${first[0].receipt_hash}`,
    "Large integers rounded: yes Salts given: 1",
    `receipt-hash ${VERSION}`,
    `b, a 3 2026-01-01 01:00:00 UTC sequence 1 Anchored: it joins an earlier audit 2026-01-01 03:00:00 UTC sequence 2 Anchored: it is a given head ${first[3].receipt_hash}`,
    `Not anchored: newer receipts may be cut off ${second[1].receipt_hash}`,
  ])
    expect(text).toContain(part);
  expect(text).not.toContain("a secret of some length");
  expect(Date.parse(/Time of this report (.*? UTC)/.exec(text)[1])).toBeGreaterThanOrEqual(before);
});

test("a verified run's headline says what was not checked, and its CSV has no row", () => {
  const { status, text, rows } = runReports({ "a.jsonl": formatJsonLines(createChain(3)) });
  expect([status, rows]).toEqual([0, []]);
  expect(text).toContain("Verified Not checked: content, chain ends");
});

test("a truncated list says how to get the rest, and the CSV has it all", () => {
  const chain = createChain(4400).filter(({ sequence }) => sequence % 2);
  const edited = chain.map((receipt, index) => (index % 2 ? { ...receipt, metadata: { edited: true } } : receipt));
  const { text, rows } = runReports({ "a.jsonl": formatJsonLines(edited) });
  expect(text).toContain("1,100 records The receipt was changed after it was sealed receipt-hash-mismatch");
  expect(text).toContain("a.jsonl:2 STR-3 agent-1 2026-01-01 03:00:00 UTC the receipt has changed");
  expect(text).toContain("900 more are not shown. To list them all, use --report FILE.csv.");
  expect(["receipt-hash-mismatch", "chain-gap"].map((name) => rows.filter(({ code }) => code === name).length)).toEqual(
    [1100, 1099],
  );
  expect(rows[0]).toMatchObject({
    kind: "receipt",
    verdict: "failed",
    source: "a.jsonl",
    line: "2",
    id: "STR-3",
    agent: "agent-1",
  });
});

test("a finding in the first batch has a row, with both its records", () => {
  const { rows } = runReports({ "a.jsonl": formatJsonLines([createReceipt(), createReceipt()]) });
  expect(rows).toMatchObject([
    { kind: "finding", verdict: "reported", code: "identical-copy", line: "2", other_line: "1" },
  ]);
});

test("no text from a record becomes a formula or a row", () => {
  const ids = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", 'a",=1\n=2', "é"];
  const { rows } = runReports({
    "a.jsonl": formatJsonLines(ids.map((id) => createReceipt({ id, agent: { id } }, UNTRUSTED_SIGNER))),
  });
  const expected = ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "\\u0009=1", "\\u000d=1", 'a",=1\\u000a=2', "é"];
  expect(rows.map(({ id, agent }) => [id, agent])).toEqual(expected.map((text) => [text, text]));
});

test("a CSV report replaces an earlier one, and no other file", () => {
  const { run, path } = createWorkspace({ "a.jsonl": formatJsonLines(createChain(2)), "accounts.csv": "name,sum\n" });
  expect([1, 2].map(() => run("verify a.jsonl --report r.csv").status)).toEqual([3, 3]);
  expect(run("verify a.jsonl --report accounts.csv")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("will not replace it"),
  });
  expect(readFileSync(path("accounts.csv"), "utf8")).toBe("name,sum\n");
});

test("a run that ends in an error leaves the earlier report, and no partial one", () => {
  const { run, path, directory } = createWorkspace({
    "a.jsonl": formatJsonLines(createChain(2)),
    "b.jsonl": formatJsonLines(createChain(3000)),
  });
  run("verify a.jsonl --report r.csv");
  const readState = () => [readdirSync(directory), readFileSync(path("r.csv"), "utf8")];
  const before = readState();
  expect(run("verify b.jsonl issuer.pub --jobs 1 --report r.csv --report new.csv").status).toBe(2);
  expect(readState()).toEqual(before);
});
