// Keys, receipts and files for the tests of signing, auditing and the command.
import { spawnSync } from "node:child_process";
import { createPrivateKey, createPublicKey, sign } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { stringify } from "safe-stable-stringify";
import { onTestFinished } from "vitest";
import { createProfile } from "../../src/index.ts";
import { computeSha256, parseHex } from "./common.ts";

/** The Ed25519 key whose seed is 32 of this byte. */
export function createKeyFromSeed(byte) {
  const der = Buffer.concat([parseHex("302e020100300506032b657004220420"), Buffer.alloc(32, byte)]);
  const privateKey = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  const publicKey = createPublicKey(privateKey);
  return {
    privateKey,
    publicKey,
    privatePem: privateKey.export({ type: "pkcs8", format: "pem" }),
    publicPem: publicKey.export({ type: "spki", format: "pem" }),
    spki: publicKey.export({ type: "spki", format: "der" }).toString("base64"),
  };
}

export const ISSUER = createKeyFromSeed(7);
export const UNTRUSTED_SIGNER = createKeyFromSeed(8);

/** A receipt made without the library, for the input `input N` and the output `{"n":N}`. */
export function createReceipt({ sequence = 1, decision = {}, ...members } = {}, key = ISSUER) {
  const body = {
    version: "1.0",
    id: `STR-${sequence}`,
    type: "decision_receipt",
    sequence,
    agent: { id: "agent-1", name: "Triage" },
    model: { provider: "example", name: "large", version: "1" },
    decision: {
      type: "review",
      input_hash: computeSha256(`input ${sequence}\n`),
      output_hash: computeSha256(`{"n":${sequence}}`),
      input_profile: createProfile("text"),
      output_profile: createProfile("json"),
      ...decision,
    },
    metadata: {},
    timestamp: new Date(Date.UTC(2026, 0, 1) + sequence * 3_600_000).toISOString(),
    previous_hash: null,
    ...members,
  };
  const receipt_hash = computeSha256(stringify(body));
  const value = sign(null, Buffer.from(receipt_hash), key.privateKey).toString("base64");
  return { ...body, receipt_hash, signature: { algorithm: "ed25519", public_key: key.spki, value } };
}

export function createChain(length, getMembers = (_sequence) => ({})) {
  const chain = [];
  for (let sequence = 1; sequence <= length; sequence++) {
    chain.push(createReceipt({ sequence, previous_hash: chain.at(-1)?.receipt_hash ?? null, ...getMembers(sequence) }));
  }
  return chain;
}

/** One chain with a receipt for each letter of `agents`. Sequences count each agent's receipts, or with `countsAll` the chain's. */
export function createSharedChain(agents, { countsAll = false, key = ISSUER, prefix = "" } = {}) {
  const [ledger, counts] = [[], {}];
  for (const id of agents) {
    counts[id] = (counts[id] ?? 0) + 1;
    const members = {
      id: `${prefix}${id}${counts[id]}`,
      agent: { id },
      sequence: countsAll ? ledger.length + 1 : counts[id],
      timestamp: new Date(Date.UTC(2026, 0, 1, ledger.length)).toISOString(),
      previous_hash: ledger.at(-1)?.receipt_hash ?? null,
    };
    ledger.push(createReceipt(members, key));
  }
  return ledger;
}

/** A key as a JWK, with limits such as `exp`. */
export const createJwk = (key, constraints = {}) => ({ ...key.publicKey.export({ format: "jwk" }), ...constraints });

export const formatJsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

export const CLI = resolve("dist/cli.cjs");

/** Creates a directory with these files and the issuer's keys. It is deleted when the test ends. */
export function createWorkspace(files = {}) {
  const directory = mkdtempSync(join(tmpdir(), "receipt-hash-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  const path = (name) => join(directory, name);
  const write = (name, content) => {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
    return path(name);
  };
  for (const [name, content] of Object.entries({
    "issuer.pub": ISSUER.publicPem,
    "issuer.key": ISSUER.privatePem,
    ...files,
  })) {
    write(name, content);
  }
  /** Runs the built command here. `args` is a list, or one string to split at spaces. */
  const run = (args, input = "", nodeFlags = []) => {
    const list = typeof args === "string" ? args.split(" ") : args;
    return spawnSync(process.execPath, [...nodeFlags, CLI, ...list], {
      cwd: directory,
      input,
      encoding: "utf8",
      maxBuffer: 2 ** 28,
    });
  };
  return { directory, path, write, run };
}

export const STATEMENT = {
  _type: "https://in-toto.io/Statement/v1",
  subject: [{ name: "model", digest: { sha256: computeSha256("model").slice(7) } }],
  predicateType: "https://example.org/score/v1",
  predicate: { score: 1e-7 },
};

export const encodeDsseMessage = (payload, payloadType = "application/vnd.in-toto+json") =>
  Buffer.from(`DSSEv1 ${payloadType.length} ${payloadType} ${Buffer.byteLength(payload)} ${payload}`);

/** A payload as real producers write one: under a predicate of SLSA's, and not canonical. */
export const createProvenance = (members = {}) =>
  JSON.stringify({ ...STATEMENT, predicateType: "https://slsa.dev/provenance/v1", ...members }, null, 1);

/** An envelope made without the library. */
export function createEnvelope(payload, key = ISSUER, payloadType = "application/vnd.in-toto+json") {
  const sig = sign(key.hash ?? null, encodeDsseMessage(payload, payloadType), key.privateKey).toString("base64");
  return { payload: Buffer.from(payload).toString("base64"), payloadType, signatures: [{ sig }] };
}

/** The JSON Lines that a command printed. */
export const parseJsonOutput = ({ stdout }) =>
  stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
