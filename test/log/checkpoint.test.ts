import { generateKeyPairSync, sign } from "node:crypto";
import { expect, test } from "vitest";
import { createPublicKey } from "../../src/keys/public-key.ts";
import {
  addSignature,
  checkOrigin,
  createCheckpoint,
  formatCheckpoint,
  parseCheckpoint,
  verifyCheckpointSignature,
} from "../../src/log/checkpoint.ts";
import { formatTlogProof, parseTlogProof } from "../../src/log/tlog-proof.ts";

const { privateKey, publicKey } = generateKeyPairSync("ed25519");
const key = createPublicKey("ed25519", new Uint8Array(publicKey.export({ type: "spki", format: "der" })));
const unsigned = createCheckpoint("example.com/receipts", { treeSize: 12, rootHash: new Uint8Array(32) });
const checkpoint = addSignature(unsigned, key, sign(null, Buffer.from(unsigned.text), privateKey));
const note = formatCheckpoint(checkpoint);

test.each([
  ["unchanged", note],
  ["with a BOM and CRLF", Buffer.from(`\uFEFF${note.replaceAll("\n", "\r\n")}`)],
  ["without its final line feed", note.trimEnd()],
  ["between blank lines", `\n${note}\n\n`],
])("a checkpoint saved %s verifies", async (_, saved) => {
  expect(parseCheckpoint(saved)).toEqual(checkpoint);
  expect(await verifyCheckpointSignature(parseCheckpoint(saved), key)).toBe("valid");
});

test.each([
  ["", "three lines"],
  [note.replace("\n12\n", "\n012\n"), "tree size on line 2"],
  [note.replace("\n12\n", "\n9007199254740992\n"), "tree size on line 2"],
  [note.replace("AAA=\n", "AAB=\n"), "root hash on line 3"],
  [note.replace("—", "-"), "signature line"],
  [note.replace(".com", "\x1b.com"), "control character"],
  [note + note.split("\n\n")[1].repeat(100), "at most 100 signatures"],
  [note.padEnd(300_000), "exceeds the limit"],
])("malformed checkpoint %# is refused with its cause", (text, cause) => {
  expect(() => parseCheckpoint(text)).toThrow(cause);
});

test("one invalid signature by a known key invalidates the note", async () => {
  expect(await verifyCheckpointSignature(addSignature(checkpoint, key, new Uint8Array(64)), key)).toBe("invalid");
  expect(await verifyCheckpointSignature(addSignature(unsigned, key, new Uint8Array(3)), key)).toBe("invalid");
  expect(await verifyCheckpointSignature(unsigned, key)).toBe("absent");
});

test.each(["", "a b", "a+b", "a\n", "a\u00a0b", "a\ud800", undefined])("the origin %j is refused", (origin) => {
  expect(() => checkOrigin(origin)).toThrow("origin must be");
});

test("a tlog-proof may have an extra line, and no hashes", () => {
  const proof = { index: 0, hashes: [], checkpoint };
  expect(parseTlogProof(formatTlogProof(proof).replace("\nindex", "\nextra AAAA\nindex"))).toEqual(proof);
  expect(() => parseTlogProof(note)).toThrow("must start with");
});
