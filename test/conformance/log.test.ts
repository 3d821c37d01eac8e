import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { createPublicKey } from "../../src/keys/public-key.ts";
import {
  formatCheckpoint,
  formatVerifierKey,
  parseCheckpoint,
  verifyCheckpointSignature,
} from "../../src/log/checkpoint.ts";
import { verifyConsistency, verifyInclusion } from "../../src/log/merkle-proofs.ts";
import { hashLeafData } from "../../src/log/node-hashes.ts";
import { parseCertificates, verifyTimestamp } from "../../src/log/timestamp.ts";
import { formatTlogProof, parseTlogProof } from "../../src/log/tlog-proof.ts";
import { read } from "./data.ts";

const decode = (text) => new Uint8Array(Buffer.from(text ?? "", "base64"));
const readText = (...parts) => read(...parts).toString();

function parseVerifierKey(verifierKey) {
  const [, name, encoded] = /^([^+]+)\+\w{8}\+(.+)$/.exec(verifierKey);
  const spki = Buffer.concat([Buffer.from("302a300506032b6570032100", "hex"), decode(encoded).subarray(1)]);
  return { name, key: createPublicKey("ed25519", new Uint8Array(spki)) };
}

test.each(["js", "wasm"] as const)("inclusion and consistency cases on the %s engine", (engine) => {
  const cases = readText("merkle.jsonl").trim().split("\n");
  expect(cases.length).toBeGreaterThan(100);
  for (const line of cases) {
    const item = JSON.parse(line);
    const proof = (item.proof ?? []).map(decode);
    const createHead = (treeSize, root) => ({ treeSize, rootHash: decode(root) });
    const isAccepted =
      item.kind === "inclusion"
        ? verifyInclusion(decode(item.leafHash), item.leafIdx, proof, createHead(item.treeSize, item.root), engine)
        : verifyConsistency(createHead(item.size1, item.root1), createHead(item.size2, item.root2), proof, engine);
    expect(isAccepted, line).toBe(!item.wantErr);
  }
});

test("a public log's tlog-proof verifies, and its witnesses' signatures are ignored", async () => {
  const text = readText("checkpoints", "7271.tlog-proof");
  const proof = parseTlogProof(text);
  const leaf = read("checkpoints", "7271.leaf");
  const verifierKey = readText("checkpoints", "7271.vkey").trim();
  const { name, key } = parseVerifierKey(verifierKey);
  expect(verifyInclusion(hashLeafData(leaf, leaf.length), proof.index, proof.hashes, proof.checkpoint)).toBe(true);
  expect(await verifyCheckpointSignature(proof.checkpoint, key)).toBe("valid");
  expect(formatVerifierKey(name, key)).toBe(verifierKey);
  expect(formatTlogProof(proof)).toBe(text);
});

test("a checkpoint of Go's checksum database verifies only unchanged, and only under its key", async () => {
  const note = readText("checkpoints", "sumdb.checkpoint");
  const [key, otherKey] = ["sumdb.vkey", "7271.vkey"].map(
    (name) => parseVerifierKey(readText("checkpoints", name).trim()).key,
  );
  expect(formatCheckpoint(parseCheckpoint(note))).toBe(note);
  expect(await verifyCheckpointSignature(parseCheckpoint(note), key)).toBe("valid");
  expect(await verifyCheckpointSignature(parseCheckpoint(note), otherKey)).toBe("absent");
  expect(await verifyCheckpointSignature(parseCheckpoint(note.replace("\n5", "\n6")), key)).toBe("invalid");
});

test("a FreeTSA token verifies at its own time, given its signer's certificate", async () => {
  const { proof, canonicalRoot, frozen } = JSON.parse(readText("timestamps", "anchor.json"));
  const [response, message] = [decode(proof), decode(canonicalRoot)];
  const roots = await parseCertificates(readText("timestamps", "root.pem"));
  const signer = await parseCertificates(decode(frozen.tsaCertDerB64));
  const result = await verifyTimestamp(response, message, [...roots, ...signer]);
  expect(result.status === "trusted" && result.time.toISOString().slice(0, 7)).toBe("2026-07");
  expect((await verifyTimestamp(response, message, roots)).status).toBe("untrusted");
  const otherMessage = createHash("sha256").update(message).digest();
  expect((await verifyTimestamp(response, otherMessage, [...roots, ...signer])).status).toBe("invalid");
});
