// The tables' answers for a mutated signature and message, against the host's.
import assert from "node:assert/strict";
import { compile } from "#curves";
import { Random } from "../../../bench/random.ts";
import { NARROW_DIGIT_BITS, WIDE_DIGIT_BITS } from "../../../src/keys/curves/abi.ts";
import { createEd25519Curve } from "../../../src/keys/curves/ed25519.ts";
import { createP256Curve } from "../../../src/keys/curves/p256.ts";
import { PrecomputedTables } from "../../../src/keys/curves/tables.ts";
import { isCanonicalSignature } from "../../../src/keys/ed25519/rules.ts";
import { createEd25519Key, createP256Key, verifyWithTables } from "../../support/curves.ts";
import { createMutationTarget } from "../target.ts";

function createTarget(curve, key, digitBits, random) {
  const tables = new PrecomputedTables(compile(), curve, digitBits);
  tables.buildTable(key.bytes);
  const messages = Array.from({ length: 50 }, (_, index) => random.nextBytes(7 * index));
  async function checkInput(input) {
    const [signature, message] = [input.subarray(0, 64), input.subarray(64)];
    if (signature.length < 64 || (curve.name === "Ed25519" && !isCanonicalSignature(signature))) return;
    // A valid signature goes with it, since nearly every mutation is rejected.
    const results = await Promise.all(
      [signature, key.sign(message)].map((each) => verifyWithTables(tables, key, message, each)),
    );
    assert.deepEqual(results, [key.verifyWithHost(message, signature), true]);
  }
  return createMutationTarget(
    `${curve.name} with digits of ${digitBits} bits`,
    messages.map((message) => Buffer.concat([key.sign(message), message])),
    checkInput,
  );
}

const random = new Random();
export const targets = [WIDE_DIGIT_BITS, NARROW_DIGIT_BITS].flatMap((digitBits) => [
  createTarget(createEd25519Curve(), createEd25519Key(random), digitBits, random),
  createTarget(createP256Curve(), createP256Key(random), digitBits, random),
]);
