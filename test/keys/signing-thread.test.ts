import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

/** Two ledgers with different keys keep the thread busy. node:crypto checks every signature. */
const createProgram = (prelude) => `
  import { generateKeyPairSync, verify } from "node:crypto";
  import threads from "node:worker_threads";
  import { openLedger } from "receipt-hash";
  let batches = 0;
  const { postMessage } = threads.Worker.prototype;
  threads.Worker.prototype.postMessage = function (message) {
    batches++;
    ${prelude}
    postMessage.call(this, message);
  };
  const draft = { agent: { id: "a" }, model: {}, decision: { type: "t" }, input: "", output: "" };
  let wrong = 0;
  await Promise.all([1, 2].map(async () => {
    const { privateKey, publicKey } = generateKeyPairSync("ed25519");
    let newest;
    const append = async (_, extend) => {
      await new Promise(setImmediate);
      newest = (await extend([newest])).at(-1)?.text ?? newest;
    };
    const ledger = await openLedger({ append, async *newest() {} }, { signer: privateKey });
    for (let after = 0; after < 3; after += Number(batches >= 5)) {
      for (const receipt of await Promise.all(Array.from({ length: 200 }, () => ledger.append(draft))))
        wrong += Number(!verify(null, receipt.receipt_hash, publicKey, Buffer.from(receipt.signature.value, "base64")));
    }
  }));
  console.log(wrong);`;

test.each([
  ["works", ""],
  ["dies", "if (batches === 5) message = [null, message[1]];"],
  ["cannot be sent a key", 'if (batches === 5) throw new Error("cannot clone");'],
])("when the signing thread %s, every signature is right and the process ends", (_title, prelude) => {
  expect(String(execFileSync(process.execPath, ["--input-type=module", "-e", createProgram(prelude)]))).toBe("0\n");
});
