import { expect, test } from "vitest";
import { MAX_HINTED_RECORD_COUNT } from "../../src/audit/hints.ts";
import { auditRecords, auditSources } from "../support/archives.ts";
import { computeSha256 } from "../support/common.ts";
import { createChain, createWorkspace, formatJsonLines } from "../support/records.ts";

const getHintedLines = ({ results }) =>
  results.flatMap(({ line, checks }) => (checks.input.hint || checks.receipt_hash.hint ? line : []));

test("the first failures get hints, the same for any number of jobs and after resuming", async () => {
  const records = createChain(4000).map((receipt) => ({
    receipt,
    input: `input ${receipt.sequence}${receipt.sequence % 30 ? "" : "\r"}\n`,
  }));
  const { path } = createWorkspace({ data: formatJsonLines(records) });
  const one = await auditSources(path("data"), { jobs: 1 });
  expect(one.summary.failed).toBeGreaterThan(MAX_HINTED_RECORD_COUNT);
  expect(getHintedLines(one)).toEqual(Array.from({ length: MAX_HINTED_RECORD_COUNT }, (_, index) => 30 * (index + 1)));
  for (const _attempt of [1, 2])
    expect(await auditSources(path("data"), { jobs: 2, resume: path("progress") })).toEqual(one);
});

test("large content uses the budget up sooner", async () => {
  const large = "x".repeat(3e6);
  const records = createChain(5, () => ({ decision: { input_hash: computeSha256(large) } })).map((receipt) => ({
    receipt,
    input: `${large}\n`,
  }));
  expect(getHintedLines(await auditRecords(records))).toEqual([1, 2, 3]);
});

test("a record among others in one value gets its own hint", async () => {
  const [a, b] = createChain(2);
  const { results } = await auditRecords([{ items: [a, { ...b, _id: 1 }] }], { recordAt: "/items" });
  expect(results.map(({ checks }) => checks.receipt_hash.hint)).toEqual([undefined, expect.stringContaining("_id")]);
});
