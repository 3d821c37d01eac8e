// A mutated key file is refused with `invalid-key`, or gives only keys that node:crypto reads as the same keys.
import assert from "node:assert/strict";
import { createPublicKey, generateKeyPairSync } from "node:crypto";
import { importPrivateKey } from "../../../src/index.ts";
import { readKeyInput } from "../../../src/keys/trust/key-set.ts";
import { createJwk, ISSUER } from "../../support/records.ts";
import { createMutationTarget } from "../target.ts";

const pairs = [
  ISSUER,
  ...["P-256", "P-384", "P-521"].map((namedCurve) => generateKeyPairSync("ec", { namedCurve })),
  generateKeyPairSync("rsa", { modulusLength: 2048 }),
];
const exportSpki = ({ publicKey }, format) => publicKey.export({ type: "spki", format });
const constraints = { kid: "k", use: "sig", key_ops: ["verify"], nbf: 1, exp: 2e9, agents: ["a"], issuer: "b" };

const PUBLIC_KEY_FILES = [
  JSON.stringify({ keys: pairs.map((pair) => createJwk(pair, { ...constraints, revoked: false })) }),
  pairs.map((pair) => exportSpki(pair, "pem")).join("text\n"),
  ...["hex", "base64"].map((encoding) => pairs.map((pair) => exportSpki(pair, "der").toString(encoding)).join("\n")),
  ...pairs.flatMap((pair) => [exportSpki(pair, "der"), JSON.stringify(createJwk(pair))]),
];
const PRIVATE_KEY_FILES = pairs.flatMap(({ privateKey }) => [
  privateKey.export({ type: "pkcs8", format: "pem" }),
  JSON.stringify(privateKey.export({ format: "jwk" })),
]);

const assertInvalidKey = (error) => assert.equal(error.code, "invalid-key", error);

async function checkPublicKeyFile(input) {
  const keySet = await readKeyInput(input).catch(assertInvalidKey);
  for (const { key } of keySet?.keys ?? []) {
    const jwk = createPublicKey({ key: Buffer.from(key.spki, "base64"), format: "der", type: "spki" }).export({
      format: "jwk",
    });
    assert.equal((await readKeyInput(jwk)).keys[0].key.fingerprint, key.fingerprint);
  }
}

export const targets = [
  createMutationTarget("public key file", PUBLIC_KEY_FILES, checkPublicKeyFile),
  createMutationTarget("private key file", PRIVATE_KEY_FILES, (input) =>
    importPrivateKey(input).catch(assertInvalidKey),
  ),
];
