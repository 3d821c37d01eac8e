// Checks that the x of [e/s]G + [r/s]Q is r, modulo the group order (FIPS 186-5, section 6.4.2).
import { INTEGER_SIZE } from "../../src/keys/curves/abi";
import { ELEMENT, multiply, toInteger } from "./field";
import { areEqual, divide, INTEGER, loadInteger, reduce, ZERO } from "./integers";
import { EXPECTED, INPUT, POINT, POINTS, RESULTS } from "./memory";
import { getPointCount, setScalars, sumTerms } from "./sums";
import { GROUP_ORDER } from "./tables";

/** Multiplying by an unscaled 1 converts a value out of Montgomery form. */
const PLAIN_ONE = memory.data(<i32>ELEMENT, 16);
const REVERSED = memory.data(INTEGER_SIZE + 16, 16);
const S = memory.data(3 * <i32>INTEGER, 8);
const FIRST = S + INTEGER;
const SECOND = FIRST + INTEGER;

function loadBigEndian(to: usize, bytes: usize): void {
  for (let offset: usize = 0; offset < <usize>INTEGER_SIZE; offset += 8)
    store<u64>(REVERSED + offset, bswap<u64>(load<u64>(bytes + INTEGER_SIZE - 8 - offset)));
  loadInteger(to, REVERSED);
}

/** Whether the scalar is in [1, group order), as r and s must be. */
function readScalar(to: usize, bytes: usize): bool {
  loadBigEndian(to, bytes);
  loadBigEndian(FIRST, bytes);
  reduce(FIRST, GROUP_ORDER);
  return areEqual(to, FIRST) && !areEqual(to, ZERO);
}

/** Takes r, s, an unused integer and the digest in INPUT. False if the signature is out of range, and so was not added. */
export function addP256(index: usize, table: usize): bool {
  const r = EXPECTED + INTEGER * index;
  if (!readScalar(r, INPUT) || !readScalar(S, INPUT + INTEGER_SIZE)) return false;
  loadBigEndian(FIRST, INPUT + 3 * INTEGER_SIZE);
  if (!divide(FIRST, FIRST, S, GROUP_ORDER) || !divide(SECOND, r, S, GROUP_ORDER)) return false;
  setScalars(index, FIRST, SECOND, table);
  return true;
}

/** Sets each signature's byte of RESULTS to whether it is valid. False if the batch is undecided. */
export function finishP256(count: usize): bool {
  if (!sumTerms(count)) return false;
  v128.store(PLAIN_ONE, i32x4.splat(1));
  const points = getPointCount(count);
  for (let point: usize = 0; point < points; point++) {
    const x = POINTS + POINT * point;
    multiply(x, x, PLAIN_ONE);
    for (let index = point, lane: usize = 0; index < count; index += points, lane++) {
      toInteger(FIRST, x, lane);
      reduce(FIRST, GROUP_ORDER);
      store<bool>(RESULTS + index, areEqual(FIRST, EXPECTED + INTEGER * index));
    }
  }
  return true;
}
