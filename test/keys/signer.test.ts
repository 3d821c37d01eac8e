import { generateKeyPairSync, sign } from "node:crypto";
import { expect, test } from "vitest";
import {
  importPrivateKey,
  sealReceipt,
  signStatement,
  signSvr,
  verifyReceipt,
  verifyStatement,
} from "../../src/index.ts";
import { createJwk, ISSUER, STATEMENT, UNTRUSTED_SIGNER } from "../support/records.ts";

test("a non-extractable key needs its publicKey in every call", async () => {
  const { privateKey: signer, publicKey } = await crypto.subtle.generateKey("Ed25519", false, ["sign", "verify"]);
  const draft = { agent: { id: "a" }, model: {}, decision: { type: "t" }, input: "", output: "" };
  for (let round = 0; round < 2; round++) {
    await expect(sealReceipt(draft, { signer })).rejects.toThrow("give publicKey");
    await expect(sealReceipt(draft, { signer, publicKey: UNTRUSTED_SIGNER.publicPem })).rejects.toThrow("not verify");
    const receipt = await sealReceipt(draft, { signer, publicKey });
    expect((await verifyReceipt(receipt, { publicKeys: [publicKey] })).verdict).toBe("verified");
  }
});

test("a signer function that returns 64 bytes is always refused without a publicKey", async () => {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const signer = (message) => sign("sha256", message, { key: privateKey, dsaEncoding: "ieee-p1363" });
  for (let count = 0; count < 100; count++)
    await expect(signStatement(STATEMENT, { signer })).rejects.toThrow("give publicKey");
});

test("an RSA signature has the scheme that the key's alg names, or is refused", async () => {
  const pair = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const publicKey = createJwk(pair, { alg: "PS256" });
  const signer = await importPrivateKey({ ...pair.privateKey.export({ format: "jwk" }), alg: "PS256" });
  const { envelope } = await signStatement(STATEMENT, { signer, publicKey });
  expect((await verifyStatement(envelope, { publicKeys: [publicKey] })).verdict).toBe("verified");
  await expect(signStatement(STATEMENT, { signer: pair.privateKey, publicKey })).rejects.toThrow("does not verify");
});

test("signing refuses an aborted signal, and a claim without a predicate", async () => {
  const options = { signer: ISSUER.privateKey };
  await expect(signStatement(STATEMENT, { ...options, signal: AbortSignal.abort("stop") })).rejects.toBe("stop");
  await expect(signSvr({ subject: STATEMENT.subject, predicat: {} }, options)).rejects.toThrow("needs predicate");
});
