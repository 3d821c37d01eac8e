// Start receipts and erasures.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createProfile } from "../../../src/index.ts";
import { auditRecords, auditSources } from "../../support/archives.ts";
import { computeSha256 } from "../../support/common.ts";
import { createChain, createWorkspace, formatJsonLines } from "../../support/records.ts";

const createEvent = (members) => ({
  decision: {
    input_hash: computeSha256(""),
    output_hash: computeSha256(""),
    input_profile: createProfile("binary"),
    output_profile: createProfile("binary"),
    ...members,
  },
});

describe("start receipts", () => {
  /** The first receipt starts the call `id`, whose input is that of the receipt with sequence `inputSequence`. */
  const createHistory = (id, inputSequence) =>
    createChain(4, (sequence) =>
      sequence === 1
        ? createEvent({
            type: "call_started",
            started_call: { id, input_hash: computeSha256(`input ${inputSequence}\n`) },
          })
        : {},
    );

  test.each([
    ["its receipt", "STR-4", 4, []],
    ["no receipt", "STR-9", 4, ["1 call with no end receipt [end-receipt-missing]"]],
    ["a receipt of another input", "STR-4", 3, ["1 call with no end receipt [end-receipt-missing]"]],
    ["only itself", "STR-1", 1, ["1 call with no end receipt [end-receipt-missing]"]],
  ])("a call with %s", async (_name, id, inputSequence, notes) => {
    const receipts = createHistory(id, inputSequence);
    for (const records of [receipts, receipts.toReversed()])
      expect((await auditRecords(records)).summary).toMatchObject({ verdict: "verified", notes });
  });

  test("saved heads carry an open call until its receipt arrives", async () => {
    const [receipts, { path }] = [createHistory("STR-4", 4), createWorkspace()];
    const auditMonth = async (records, saveHeads, since) =>
      (await auditRecords(records, { saveHeads: path(saveHeads), since: since.map(path) })).summary.findingCounts;
    const open = { "end-receipt-missing": 1 };
    expect(await auditMonth(receipts.slice(0, 2), "1", [])).toEqual(open);
    expect(await auditMonth(receipts.slice(0, 3), "overlap", ["1"])).toEqual(open);
    expect(await auditMonth([receipts[2]], "2", ["1"])).toEqual(open);
    expect(await auditMonth([receipts[3]], "3", ["2"])).toEqual({});
    expect(await auditMonth([receipts[3]], "4", ["1", "2", "3"])).toEqual({});
  });
});

describe("erasures", () => {
  const [{ id, receipt_hash }] = createChain(1);
  const receipts = createChain(3, (sequence) =>
    sequence === 3
      ? createEvent({ type: "content_erased", erased_receipt: { id, receipt_hash }, reason: "request 17" })
      : {},
  );
  const content = {
    "content/STR-1.tombstone": formatJsonLines([receipts[2]]),
    "content/STR-2.input": "input 2\n",
    "content/STR-2.output": '{"n":2}',
  };

  async function auditErasure(records, files, options = {}) {
    const { path } = createWorkspace({ "a.jsonl": formatJsonLines(records), ...files });
    return (await auditSources(path("a.jsonl"), { content: path("content"), ...options })).summary;
  }

  test("one in a verified chain is counted in the headline, and listed with its reason", async () => {
    expect(await auditErasure(receipts, content, { requiredChecks: ["content"] })).toMatchObject({
      verdict: "verified",
      unchecked: ["chain ends"],
      notes: ["content of 1 receipt erased"],
      findings: [{ code: "content-erased", message: 'the content of "STR-1" was erased; reason: "request 17"' }],
    });
  });

  test.each([
    ["left out of the chain", receipts.slice(0, 2), {}],
    ["in a sample", receipts, { chain: false }],
  ])("one that is %s is unlogged, and does not satisfy required content", async (_name, records, options) => {
    expect(await auditErasure(records, content, options)).toMatchObject({
      verdict: "verified",
      notes: ["content of 1 receipt erased", "1 erasure in no verified chain [erasure-unlogged]"],
    });
    expect((await auditErasure(records, content, { ...options, requiredChecks: ["content"] })).verdict).toBe(
      "incomplete",
    );
  });

  test("content that is still there is named", async () => {
    const summary = await auditErasure(receipts, { ...content, "content/STR-1.input": "input 1\n" });
    expect(summary).toMatchObject({ verdict: "verified", findingCounts: { "erased-content-present": 1 } });
  });

  test("the terminal and the report have the same headline", () => {
    const { run, path } = createWorkspace({ "a.jsonl": formatJsonLines(receipts.slice(0, 2)), ...content });
    const { stdout } = run("verify a.jsonl --public-key issuer.pub --content content --report r.html");
    const reportHeadline = /<h1>(.*)<\/h1>/
      .exec(readFileSync(path("r.html"), "utf8"))[1]
      .toLowerCase()
      .split(/ ?<\/?span>/)
      .filter(Boolean);
    const [verdict, , ...qualifiers] = stdout
      .trim()
      .split("\n")
      .at(-1)
      .toLowerCase()
      .split(/(?<=^\w+): |; /);
    expect(reportHeadline).toEqual([verdict, ...qualifiers]);
    expect(qualifiers).toHaveLength(3);
  });
});
