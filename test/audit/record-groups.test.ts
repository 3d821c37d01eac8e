// The `js` engine parses each record whole, so it is the reference for receipts that are read a batch at a time.
import fc from "fast-check";
import { expect, test } from "vitest";
import { WINDOW_SIZE } from "../../src/core/abi.ts";
import { CACHE_ENTRY_COUNT, CACHE_ENTRY_SIZE } from "../../src/hash/json/query-abi.ts";
import { createProfile } from "../../src/index.ts";
import { EMPTY_DIGEST } from "../../src/records/receipt/content-check.ts";
import { readReceiptBatch } from "../../src/records/receipt/read.ts";
import { auditSources } from "../support/archives.ts";
import { assertProperty, toUtf8 } from "../support/common.ts";
import {
  createChain,
  createEnvelope,
  createProvenance,
  createReceipt,
  createWorkspace,
  formatJsonLines,
  ISSUER,
  UNTRUSTED_SIGNER,
} from "../support/records.ts";

const oddValue = fc.constantFrom(undefined, null, 0, "", "x", [], [0, 1], {}, true, "\ud800", "é\n");
const agent = fc.oneof(
  fc.nat(2 * CACHE_ENTRY_COUNT).map((index) => ({ id: `agent-${index}` })),
  fc.constant({ id: "a".repeat(CACHE_ENTRY_SIZE) }),
  oddValue.map((id) => ({ id })),
  oddValue,
);
const profile = fc.oneof(
  fc.constantFrom("text", "json", "binary").map((name) => createProfile(name)),
  oddValue,
);
const decision = fc.record(
  {
    input_profile: profile,
    output_profile: profile,
    input_hash: fc.oneof(fc.constant(EMPTY_DIGEST), oddValue),
    output_hash: fc.constant(EMPTY_DIGEST),
    started_call: oddValue,
    erased_receipt: oddValue,
  },
  { requiredKeys: [] },
);
const metadata = fc
  .constantFrom(1, 2000, WINDOW_SIZE - 1500, WINDOW_SIZE)
  .map((size) => ({ z: "x".repeat(size), a: 1 }));
const members = fc.record(
  { agent, decision, metadata, sequence: fc.nat(3), id: oddValue, timestamp: oddValue, previous_hash: oddValue },
  { requiredKeys: [] },
);
const signedReceipt = fc
  .tuple(fc.oneof(members, fc.record({ agent, decision, metadata })), fc.constantFrom(ISSUER, UNTRUSTED_SIGNER))
  .map(([changes, key]) => createReceipt(changes, key));
const editReceipt = fc.constantFrom(
  (receipt, value) => ({ ...receipt, signature: value }),
  (receipt, value) => ({ ...receipt, decision: value }),
  (receipt, value) => ({ ...receipt, receipt_hash: value }),
  (receipt, value) => ({ ...receipt, signature: { ...receipt.signature, value } }),
  (receipt, value) => ({ ...receipt, signature: { ...receipt.signature, public_key: value } }),
  (receipt, input) => ({ receipt, input }),
  ({ receipt_hash, signature }) => ({ receipt_hash, signature }),
);
const line = fc.oneof(
  { weight: 6, arbitrary: signedReceipt.map((receipt) => JSON.stringify(receipt)) },
  fc.tuple(signedReceipt, editReceipt, oddValue).map(([receipt, edit, value]) => JSON.stringify(edit(receipt, value))),
  signedReceipt.map((receipt) => JSON.stringify(receipt).replace("{", '{"version":9007199254740993,')),
  fc.constantFrom('{"a":}', "{}", JSON.stringify(createEnvelope(createProvenance()))),
);

test("an audit of unusual receipts gives the js engine's results", async () => {
  const { path, write } = createWorkspace({ "content/STR-1.input": "input 1\n", "content/STR-1.output": '{"n":1}' });
  const property = fc.asyncProperty(
    fc.array(line, { minLength: 8, maxLength: 30 }),
    fc.boolean(),
    async (lines, hasContent) => {
      const source = write("receipts.jsonl", `${lines.join("\n")}\n`);
      const options = { content: hasContent ? path("content") : undefined, jobs: 1 };
      const actual = await auditSources([source], options);
      const expected = await auditSources([source], { ...options, engine: "js" });
      expect(actual.results).toEqual(expected.results);
      expect(actual.summary.findings).toEqual(expected.summary.findings);
    },
  );
  await assertProperty(property, 60);
});

test("a batch has the receipts up to the first other text, each with the hash of its body", () => {
  const chain = createChain(5);
  const texts = chain.map((receipt) => toUtf8(JSON.stringify(receipt)));
  for (const other of ["{}", "[]", '{"a":}', " ".repeat(WINDOW_SIZE) + JSON.stringify(chain[0])]) {
    const remaining = texts.toSpliced(3, 0, toUtf8(other));
    const receipts = readReceiptBatch(() => remaining.shift(), { engine: "auto" });
    expect(receipts.map(({ actualHash }) => actualHash)).toEqual(chain.slice(0, 3).map((each) => each.receipt_hash));
  }
});

test("members that grow when they are canonicalised cannot overwrite the text of an earlier receipt", async () => {
  const expanding = `{"agent":{},"decision":{},"receipt_hash":[${Array(6000).fill("1e20")}],"signature":{}}\n`;
  const { path } = createWorkspace({ data: formatJsonLines(createChain(3)) + expanding.repeat(40) });
  const { summary } = await auditSources([path("data")]);
  expect(summary).toMatchObject({ verified: 3, failed: 40 });
});
