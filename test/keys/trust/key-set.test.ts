// Which keys of a file are trusted, and for which signature schemes.
import { execFileSync } from "node:child_process";
import { constants, generateKeyPairSync, sign } from "node:crypto";
import { expect, test } from "vitest";
import { verifyReceipt, verifyStatement } from "../../../src/index.ts";
import { getProblemCodes } from "../../support/archives.ts";
import {
  createEnvelope,
  createJwk,
  createProvenance,
  createReceipt,
  encodeDsseMessage,
  ISSUER,
  UNTRUSTED_SIGNER,
} from "../../support/records.ts";

const generateEcKey = (namedCurve) => generateKeyPairSync("ec", { namedCurve });
const [p256, p384, p521] = ["P-256", "P-384", "P-521"].map(generateEcKey);
const rsa = generateKeyPairSync("rsa", { modulusLength: 2048 });
const exportPem = ({ publicKey }) => publicKey.export({ type: "spki", format: "pem" });

function verifySigned(key, hashName, publicKeys, signOptions = {}) {
  const sig = sign(hashName, encodeDsseMessage(createProvenance()), { key: key.privateKey, ...signOptions });
  const envelope = { ...createEnvelope(createProvenance()), signatures: [{ sig: sig.toString("base64") }] };
  return verifyStatement(envelope, { publicKeys });
}

test.each(["-ec_param_enc explicit", "-ec_conv_form compressed", "-ec_conv_form hybrid"])(
  "a JWK revokes the same key when it is also given as PEM with %s",
  async (flags) => {
    for (const [key, hashName] of [
      [p256, "sha256"],
      [p384, "sha384"],
    ]) {
      const pem = execFileSync("openssl", ["pkey", "-pubin", "-pubout", ...flags.split(" ")], {
        input: exportPem(key),
      });
      expect(String(pem)).not.toBe(exportPem(key));
      expect((await verifySigned(key, hashName, [pem])).verdict).toBe("verified");
      const result = await verifySigned(key, hashName, [pem, createJwk(key, { revoked: true })]);
      expect(getProblemCodes(result)).toBe("key-revoked");
    }
  },
);

test.each([{ use: "enc" }, { key_ops: ["encrypt"] }, { key_ops: [] }, { alg: "ECDH-ES" }, { alg: "ES256" }])(
  "a key with %j is refused alone, and skipped and named in a set",
  async (members) => {
    const jwk = createJwk(ISSUER, { ...members, kid: "old" });
    await expect(verifyReceipt(createReceipt(), { publicKeys: [jwk] })).rejects.toThrow(Object.keys(members)[0]);
    const result = await verifyReceipt(createReceipt(), { publicKeys: [{ keys: [createJwk(UNTRUSTED_SIGNER), jwk] }] });
    expect([getProblemCodes(result), result.limitations]).toEqual([
      "untrusted-signer",
      [expect.stringContaining('Key 2 ("old")')],
    ]);
    const publicKeys = [ISSUER.publicPem, { ...jwk, revoked: true }];
    expect(getProblemCodes(await verifyReceipt(createReceipt(), { publicKeys }))).toBe("key-revoked");
  },
);

test("a skipped key's period still limits its PEM, and grants nothing alone", async () => {
  const verifyUnder = async (exp, ...otherKeys) => {
    const keys = [createJwk(UNTRUSTED_SIGNER), createJwk(ISSUER, { use: "enc", exp })];
    return getProblemCodes(await verifyReceipt(createReceipt(), { publicKeys: [{ keys }, ...otherKeys] }));
  };
  expect(await verifyUnder(1, ISSUER.publicPem)).toBe("outside-key-period");
  expect(await verifyUnder(4e9, ISSUER.publicPem)).toBe("");
  expect(await verifyUnder(4e9)).toBe("untrusted-signer");
  expect(await verifyUnder(4e9, createJwk(ISSUER, { exp: 1 }))).toBe("outside-key-period");
});

const PSS = { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: 32 };

test.each([
  [rsa, "sha256", {}, "RS256", "verified"],
  [rsa, "sha256", {}, "PS256", "failed"],
  [rsa, "sha256", PSS, "PS256", "verified"],
  [rsa, "sha256", PSS, "RS256", "failed"],
  [p384, "sha256", {}, undefined, "verified"],
  [p384, "sha256", {}, "ES384", "failed"],
  [p384, "sha384", {}, "ES384", "verified"],
  [p256, "sha256", {}, "ES256", "verified"],
])("alg limits the signature scheme, even beside the key's PEM (%#)", async (key, hashName, options, alg, verdict) => {
  for (const publicKeys of [[createJwk(key, { alg })], [exportPem(key), createJwk(key, { alg })]])
    expect((await verifySigned(key, hashName, publicKeys, options)).verdict).toBe(verdict);
});

test("a set's unsupported keys are skipped and named, and Azure's key types are read", async () => {
  const weakRsa = generateKeyPairSync("rsa", { modulusLength: 1024 });
  const unsupported = [createJwk(p521), createJwk(weakRsa), { kty: "AKP", alg: "ML-DSA-44", pub: "AA" }];
  const keys = [...unsupported, createJwk(p256, { kty: "EC-HSM" }), createJwk(rsa, { kty: "RSA-HSM" })];
  for (const key of [p256, rsa]) {
    const { verdict, limitations } = await verifySigned(key, "sha256", [{ keys }]);
    expect([verdict, ...limitations.slice(-3)]).toEqual([
      "verified",
      ...["P-521", "1024 bits", "AKP"].map((cause) => expect.stringContaining(cause)),
    ]);
  }
  const fromPem = await verifySigned(p256, "sha256", [exportPem(p521) + exportPem(p256)]);
  expect([fromPem.verdict, fromPem.limitations.at(-1)]).toEqual(["verified", expect.stringContaining("Key 1")]);
  await expect(verifySigned(p256, "sha256", [{ keys: unsupported }])).rejects.toThrow("none of the 3 keys");
});

test.each([
  [createJwk(rsa, { e: "AQ" }), /exponent|not a valid RSA/],
  [createJwk(p256, { x: "AAAA", revoked: true }), /not a valid P-256/],
])("a malformed key refuses its whole set (%#)", async (jwk, message) => {
  await expect(verifySigned(p256, "sha256", [{ keys: [createJwk(p256), jwk] }])).rejects.toThrow(message);
});
