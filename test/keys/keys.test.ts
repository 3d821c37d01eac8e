import { execFileSync } from "node:child_process";
import { constants, generateKeyPairSync, sign, verify, X509Certificate } from "node:crypto";
import peerCanonicalize from "canonicalize";
import { describe, expect, test } from "vitest";
import { importPrivateKey, signStatement, verifyReceipt, verifyStatement } from "../../src/index.ts";
import { computeSha256, parseHex, toUtf8 } from "../support/common.ts";
import {
  createEnvelope,
  createJwk,
  createProvenance,
  createReceipt,
  createWorkspace,
  encodeDsseMessage,
  ISSUER,
  STATEMENT,
  UNTRUSTED_SIGNER,
} from "../support/records.ts";

const KEYS = {
  ed25519: ISSUER,
  p256: { ...generateKeyPairSync("ec", { namedCurve: "P-256" }), hash: "sha256" },
  p384: { ...generateKeyPairSync("ec", { namedCurve: "P-384" }), hash: "sha384" },
  rsa: { ...generateKeyPairSync("rsa", { modulusLength: 2048 }), hash: "sha256" },
};
const exportPem = ({ publicKey }) => publicKey.export({ type: "spki", format: "pem" });
const exportDer = ({ publicKey }) => publicKey.export({ type: "spki", format: "der" });
const payload = createProvenance();
const createSignedEnvelope = (bytes) => ({
  ...createEnvelope(payload),
  signatures: [{ sig: Buffer.from(bytes).toString("base64") }],
});
const getVerdict = async (key, envelope) => (await verifyStatement(envelope, { publicKeys: [key.publicKey] })).verdict;

function createCertificate(key) {
  const path = createWorkspace({ key: key.privateKey.export({ type: "pkcs8", format: "pem" }) }).path("key");
  return execFileSync("openssl", ["req", "-x509", "-key", path, "-subj", "/CN=test", "-text"], { encoding: "utf8" });
}

describe.each(Object.entries(KEYS))("%s", (name, key) => {
  test("every form of a public key is the same key", async () => {
    const [der, certificate] = [exportDer(key), createCertificate(key)];
    const texts = [
      `\ufeffOur key:\r\n${exportPem(key).replaceAll("\n", "\r\n")}\r\nRegards`,
      UNTRUSTED_SIGNER.publicPem + exportPem(key),
      certificate,
      `${der.toString("base64")}\n`,
      `# ours\n${UNTRUSTED_SIGNER.spki}\n\n${der.toString("base64")}\n`,
      der.toString("hex").toUpperCase().replace(/.{60}/g, "$&\n"),
      JSON.stringify(createJwk(key, { use: "sig", key_ops: ["verify"] })),
      JSON.stringify(
        { keys: [createJwk(generateKeyPairSync("x25519")), createJwk(UNTRUSTED_SIGNER), createJwk(key)] },
        null,
        2,
      ),
    ];
    const raw = { ed25519: 32, p256: 65, p384: 97 }[name] ?? der.length;
    const others = [
      der,
      der.subarray(-raw),
      der.subarray(-raw).toString("hex"),
      new X509Certificate(certificate).raw,
      createJwk(key),
      key.publicKey,
    ];
    for (const form of [...texts, ...texts.map(toUtf8), ...others]) {
      const { verdict, signer } = await verifyStatement(createEnvelope(payload, key), { publicKeys: [form] });
      expect([verdict, signer]).toEqual(["verified", computeSha256(der)]);
    }
    expect(await getVerdict(key, createEnvelope(payload, UNTRUSTED_SIGNER))).toBe("failed");
  });

  test("what we sign verifies with node:crypto alone, from any kind of signer", async () => {
    const createRemoteSigner = (dsaEncoding) => async (message) =>
      sign(key.hash ?? null, message, { key: key.privateKey, dsaEncoding });
    const signers = [
      { signer: key.privateKey },
      { signer: await importPrivateKey(key.privateKey.export({ type: "pkcs8", format: "pem" })) },
      { signer: await importPrivateKey(key.privateKey.export({ format: "jwk" })), publicKey: exportPem(key) },
      { signer: createRemoteSigner("der"), publicKey: exportPem(key) },
      { signer: createRemoteSigner("ieee-p1363"), publicKey: exportPem(key) },
      ...(name === "ed25519" ? [] : [{ signer: createRemoteSigner("der") }]),
    ];
    const signed = encodeDsseMessage(peerCanonicalize({ ...STATEMENT, contentRootAlg: "jcs-sha256-v1" }));
    for (const options of signers) {
      const [{ sig }] = (await signStatement(STATEMENT, options)).envelope.signatures;
      expect(verify(key.hash ?? null, signed, key.publicKey, Buffer.from(sig, "base64"))).toBe(true);
    }
    await expect(
      signStatement(STATEMENT, { signer: key.privateKey, publicKey: UNTRUSTED_SIGNER.publicPem }),
    ).rejects.toThrow("does not verify");
  });
});

test("RSA-PSS verifies with a salt of the digest's length, or the longest", async () => {
  for (const saltLength of [constants.RSA_PSS_SALTLEN_DIGEST, constants.RSA_PSS_SALTLEN_MAX_SIGN]) {
    const key = { key: KEYS.rsa.privateKey, padding: constants.RSA_PKCS1_PSS_PADDING, saltLength };
    expect(await getVerdict(KEYS.rsa, createSignedEnvelope(sign("sha256", encodeDsseMessage(payload), key)))).toBe(
      "verified",
    );
  }
});

test("an ECDSA signature must be strict DER, or raw", async () => {
  const signRaw = () =>
    sign("sha256", encodeDsseMessage(payload), { key: KEYS.p256.privateKey, dsaEncoding: "ieee-p1363" });
  // One whose r needs no padding, and whose s does.
  let raw = signRaw();
  while (raw[0] === 0 || raw[0] >= 0x80 || raw[32] < 0x80) raw = signRaw();
  const [r, s] = [raw.toString("hex", 0, 32), raw.toString("hex", 32)];
  const forms = {
    [`${r}${s}`]: "verified",
    [`3045 0220${r} 022100${s}`]: "verified",
    [`3046 022100${r} 022100${s}`]: "failed",
    [`3044 0220${r} 0220${s}`]: "failed",
    [`3046 0220${r} 02220000${s}`]: "failed",
    [`3045 0220${r} 022101${s}`]: "failed",
    [`308145 0220${r} 022100${s}`]: "failed",
    [`3045 0220${r} 022100${s} 00`]: "failed",
  };
  for (const [hex, verdict] of Object.entries(forms))
    expect(await getVerdict(KEYS.p256, createSignedEnvelope(parseHex(hex))), hex).toBe(verdict);
});

test.each([
  [ISSUER.privatePem, "private key"],
  [ISSUER.privateKey.export({ type: "pkcs8", format: "der" }), "private key"],
  [
    { keys: [createJwk(UNTRUSTED_SIGNER), ISSUER.privateKey.export({ format: "jwk" })] },
    "key 2: this is a private key",
  ],
  [Buffer.from(`\ufeff${ISSUER.publicPem}`, "utf16le"), "UTF-16"],
  [`ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${"A".repeat(43)} me`, "OpenSSH"],
  [KEYS.rsa.publicKey.export({ type: "pkcs1", format: "pem" }), "PKCS #1"],
  [ISSUER.publicPem + UNTRUSTED_SIGNER.publicPem.slice(0, 50), "truncated"],
  [exportPem(generateKeyPairSync("rsa", { modulusLength: 1024 })), "at least 2048"],
  [exportPem(generateKeyPairSync("x25519")), "not a valid Ed25519"],
  [Buffer.alloc(65, 4), "not a valid"],
  [Buffer.alloc(32), "small order"],
  [JSON.stringify(createReceipt()), "no JWK"],
  ['{"keys": []}', "one or more"],
  ["", "empty"],
])("an unusable trusted key rejects the call (%#)", async (key, message) => {
  for (const record of [createReceipt(), "not JSON"])
    await expect(verifyReceipt(record, { publicKeys: [key] })).rejects.toThrow(message);
});

test("a certificate inside a record is never trusted, and a receipt takes Ed25519 only", async () => {
  const rawBytes = new X509Certificate(createCertificate(KEYS.p256)).raw.toString("base64");
  const bundle = {
    verificationMaterial: { certificate: { rawBytes } },
    dsseEnvelope: createEnvelope(payload, KEYS.p256),
  };
  expect([(await verifyStatement(bundle)).verdict, await getVerdict(ISSUER, bundle)]).toEqual(["incomplete", "failed"]);
  const receipt = createReceipt({}, { ...KEYS.p256, spki: exportDer(KEYS.p256).toString("base64") });
  expect((await verifyReceipt(receipt, { publicKeys: [KEYS.p256.publicKey] })).checks.signature.code).toBe(
    "invalid-key",
  );
});
