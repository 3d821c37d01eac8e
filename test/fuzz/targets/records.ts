// Every record gets a verdict, and the same one on both engines.
import assert from "node:assert/strict";
import { verifyReceipt, verifyRecord, verifyStatement } from "../../../src/index.ts";
import receipts from "../../../vectors/receipts.json" with { type: "json" };
import statements from "../../../vectors/statements.json" with { type: "json" };
import { createMutationTarget } from "../target.ts";

const { publicKeys } = receipts.cases[0].options;

async function assertRecordGetsVerdict(input) {
  const options = { publicKeys, input: "café" };
  assert.deepEqual(await verifyReceipt(input, options), await verifyReceipt(input, { ...options, engine: "js" }));
  const resultsByEngine = ["wasm", "js"].map((engine) => verifyRecord(input, { publicKeys, engine }));
  assert.deepEqual(await resultsByEngine[0], await resultsByEngine[1]);
  assert.match((await verifyStatement(input, { publicKeys })).verdict, /^(?:verified|incomplete|failed)$/);
}

export const targets = [
  createMutationTarget(
    "receipt and envelope",
    [...receipts.cases, ...statements.cases].map(({ record }) => record),
    assertRecordGetsVerdict,
  ),
  createMutationTarget(
    "receipt with content",
    receipts.cases.map(({ record }) => `{"receipt":${record},"input":"caf\\u00e9\\n","output":{"b":[1],"a":null}}`),
    assertRecordGetsVerdict,
  ),
  createMutationTarget(
    "payload",
    statements.cases.map(({ record }) => Buffer.from(JSON.parse(record).payload ?? "", "base64")),
    (input) =>
      assertRecordGetsVerdict(
        JSON.stringify({ ...JSON.parse(statements.cases[0].record), payload: input.toString("base64") }),
      ),
  ),
];
