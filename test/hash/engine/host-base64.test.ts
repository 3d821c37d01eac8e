import { expect, test } from "vitest";
import { hash } from "../../../src/index.ts";
import { buildProfile, captureOutcome, computeSha256, hashChunks, splitIntoChunks } from "../../support/common.ts";

const profile = buildProfile("base64");
const generateBytes = (length) => Buffer.from(Array.from({ length }, (_, index) => (index * 131 + (index >> 8)) % 256));

test("long base64 gives the digest of its bytes, in either alphabet, in lines and in chunks", () => {
  for (const length of [12_287, 12_288, 12_289, 98_400, 98_401, 250_001]) {
    const bytes = generateBytes(length);
    const padded = bytes.toString("base64");
    for (const text of [padded, `${padded}\r\n`, bytes.toString("base64url"), padded.replace(/.{76}/g, "$&\n")]) {
      expect(hash(text, profile)).toBe(computeSha256(bytes));
      expect(hashChunks(splitIntoChunks(text, [20_001]), profile)).toBe(computeSha256(bytes));
    }
  }
});

test("any character at any stage of long base64 has the outcome that the strict engine gives", () => {
  const text = generateBytes(15_000).toString("base64");
  const units = [...Array(0x180).keys(), 0x2028, 0x4e41, 0xd841, 0xff2b];
  const insertions = [...units.map((unit) => String.fromCharCode(unit)), "==", "====", "    ", "A=", "😀"];
  for (const inserted of insertions) {
    for (const index of [0, 126, 127, 128, 9002, text.length - 5, text.length - 2]) {
      for (const changed of [inserted.length, 0].map(
        (removedLength) => text.slice(0, index) + inserted + text.slice(index + removedLength),
      )) {
        expect(captureOutcome(() => hash(changed, profile))).toEqual(
          captureOutcome(() => hash(changed, profile, { engine: "wasm" })),
        );
      }
    }
  }
});
