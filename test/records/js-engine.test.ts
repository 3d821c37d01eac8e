import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { createEnvelope, createJwk, createProvenance, ISSUER } from "../support/records.ts";

const createProgram = (engine) => `
  let moduleCount = 0;
  WebAssembly.Module = new Proxy(WebAssembly.Module, {
    construct: (target, args) => (moduleCount++, new target(...args)),
  });
  const { importPrivateKey, saltedProfile, sealReceipt, verifyReceipt, verifyStatement } = await import("receipt-hash");
  const engine = "${engine}";
  const signer = await importPrivateKey(${JSON.stringify(ISSUER.privatePem)});
  const options = { engine, publicKeys: [${JSON.stringify(JSON.stringify(createJwk(ISSUER)))}] };
  const key = new Uint8Array(32);
  const content = { input: "é".repeat(2000), output: { scores: [0.5, 1e-7] } };
  const inputProfile = saltedProfile("text", { key });
  const draft = { agent: { id: "a" }, model: {}, decision: { type: "t" }, metadata: content, inputProfile, ...content };
  const text = JSON.stringify(await sealReceipt(draft, { engine, signer, key }));
  const envelope = ${JSON.stringify(JSON.stringify(createEnvelope(createProvenance())))};
  const verdicts = new Set();
  for (let count = 0; count < 200; count++) {
    verdicts.add((await verifyReceipt(text, { ...options, ...content, key })).verdict);
    verdicts.add((await verifyStatement(envelope, { ...options, subjects: ["model"] })).verdict);
  }
  verdicts.add((await verifyReceipt(text.replace('"t"', '"u"'), { ...options, key, input: "changed" })).verdict);
  console.log([...verdicts].join(), moduleCount);`;

test.each([
  ["js", 0],
  ["auto", 2],
])("sealing and verifying on the %s engine compile %i WebAssembly modules", (engine, moduleCount) => {
  const output = execFileSync(process.execPath, ["--input-type=module", "-e", createProgram(engine)]);
  expect(String(output)).toBe(`verified,failed ${moduleCount}\n`);
});
