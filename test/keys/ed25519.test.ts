import { ED25519_TORSION_SUBGROUP, ed25519 } from "@noble/curves/ed25519.js";
import { expect, test, vi } from "vitest";
import { Random } from "../../bench/random.ts";
import { SIGNATURES_BEFORE_TABLE } from "../../src/keys/curves/precomputed-verifier.ts";
import { PrecomputedTables } from "../../src/keys/curves/tables.ts";
import { decodeLittleEndian, hasSmallOrder, validateEd25519Key } from "../../src/keys/ed25519/rules.ts";
import { createEd25519Verifier } from "../../src/keys/ed25519/verifier.ts";
import { createEd25519Key, encodeLittleEndian } from "../support/curves.ts";

const { Point } = ed25519;
const [P, ORDER] = [Point.Fp.ORDER, Point.Fn.ORDER];
const random = new Random(25519);
const torsion = ED25519_TORSION_SUBGROUP.map((hex) => Point.fromHex(hex));

test("no verdict depends on whether the key has a table yet", async () => {
  const key = createEd25519Key(random);
  const verifier = createEd25519Verifier(key.node.export({ type: "spki", format: "der" }));
  const message = random.nextBytes(71);
  const good = key.sign(message);
  const replaceS = (s) => Buffer.concat([good.subarray(0, 32), encodeLittleEndian(s)]);
  const cases = [
    [good, true],
    [key.sign(message, 0n, Point.ZERO.toBytes()), true],
    [key.sign(message, 0n, encodeLittleEndian(P + 1n)), false],
    [key.sign(message, 0n, encodeLittleEndian(2n ** 255n + 1n)), false],
    [key.sign(message, 0n, torsion[1].toBytes()), false],
    [key.sign(message, 5n, Point.BASE.multiply(5n).add(torsion[3]).toBytes()), false],
    ...[decodeLittleEndian(good.subarray(32)) + ORDER, ORDER, ORDER - 1n, 0n, 2n ** 256n - 1n].map((s) => [
      replaceS(s),
      false,
    ]),
    [good.subarray(1), false],
  ];
  expect(cases.map(([signature]) => key.verifyWithHost(message, signature))).toEqual(
    cases.map(([, verdict]) => verdict),
  );
  const tableSpy = vi.spyOn(PrecomputedTables.prototype, "verify");
  for (const round of ["before", "after"]) {
    expect(await Promise.all(cases.map(([signature]) => verifier.verify(message, signature))), round).toEqual(
      cases.map(([, verdict]) => verdict),
    );
    for (let count = 0; count <= SIGNATURES_BEFORE_TABLE; count++) await verifier.verify(message, good);
  }
  expect(tableSpy).toHaveBeenCalled();
});

test("every point of small order is refused as a key, in any encoding", () => {
  const encodings = [...torsion.map((point) => point.toBytes()), encodeLittleEndian(P), encodeLittleEndian(P + 1n)];
  for (const raw of encodings.flatMap((each) => [each, each.with(31, each[31] ^ 0x80)]))
    expect(() => validateEd25519Key(raw)).toThrow(/small order|canonically/);
  expect(Array.from({ length: 50 }, () => hasSmallOrder(createEd25519Key(random, torsion[1]).bytes))).not.toContain(
    true,
  );
});
