// Checks R = [S]B - [h]A (RFC 8032, section 5.1.7, without the cofactor). The sum is computed on the equivalent curve in
// Weierstrass form, and converted back via the Montgomery coordinates u and v (RFC 7748, section 4.1).
import { INTEGER_SIZE } from "../../src/keys/curves/abi";
import { reduceScalar } from "./ed25519-scalar";
import { ELEMENT, invertAll, loadElements, multiply, subtract, toInteger } from "./field";
import { areEqual, INTEGER, loadInteger } from "./integers";
import { DENOMINATORS, EXPECTED, INPUT, INVERSES, POINT, POINTS, RESULTS } from "./memory";
import { Y } from "./points";
import { sha512 } from "./sha512";
import { getPointCount, setScalars, sumTerms } from "./sums";

/** Subtracted from x, these give u, u + 1 and u - 1. */
const TO_U = memory.data(4 * <i32>ELEMENT, 16);
const TO_U_PLUS_ONE = TO_U + ELEMENT;
const TO_U_MINUS_ONE = TO_U_PLUS_ONE + ELEMENT;
/** The square root of -486664. */
const SCALE = TO_U_MINUS_ONE + ELEMENT;

const EDWARDS_X = memory.data(3 * <i32>ELEMENT, 16);
const EDWARDS_Y = EDWARDS_X + ELEMENT;
const SCRATCH = EDWARDS_Y + ELEMENT;
const DIGEST = memory.data(80, 16);
const FIRST = memory.data(2 * <i32>INTEGER, 8);
const SECOND = FIRST + INTEGER;
/** The sign of x is bit 255 of an encoded point, which is this bit of an integer's last word. */
const SIGN_BIT = 21;

/** `integers` are the bytes of the four constants above. */
export function setConversion(integers: usize): void {
  loadElements(TO_U, integers, 4);
}

/** Takes the signature, the key and the message in INPUT. `table` is that of -A, and S must be below the order. */
export function addEd25519(index: usize, table: usize, messageLength: usize): bool {
  loadInteger(EXPECTED + INTEGER * index, INPUT);
  loadInteger(FIRST, INPUT + INTEGER_SIZE);
  // Overwriting S with R makes the input of h contiguous.
  v128.store(INPUT + INTEGER_SIZE, v128.load(INPUT));
  v128.store(INPUT + INTEGER_SIZE, v128.load(INPUT, 16), 16);
  sha512(DIGEST, INPUT + INTEGER_SIZE, 2 * INTEGER_SIZE + messageLength);
  reduceScalar(SECOND, DIGEST);
  setScalars(index, FIRST, SECOND, table);
  return true;
}

/** x = SCALE·u/v and y = (u - 1)/(u + 1), given the inverse of v·(u + 1). */
function convertToEdwards(point: usize, inverse: usize): void {
  subtract(EDWARDS_X, point, TO_U);
  subtract(SCRATCH, point, TO_U_PLUS_ONE);
  multiply(EDWARDS_X, EDWARDS_X, SCRATCH);
  multiply(EDWARDS_X, EDWARDS_X, SCALE);
  multiply(EDWARDS_X, EDWARDS_X, inverse);
  subtract(EDWARDS_Y, point, TO_U_MINUS_ONE);
  multiply(EDWARDS_Y, EDWARDS_Y, point + Y);
  multiply(EDWARDS_Y, EDWARDS_Y, inverse);
}

/** Sets each signature's byte of RESULTS to whether its sum encodes to its R. False if the batch is undecided. */
export function finishEd25519(count: usize): bool {
  if (!sumTerms(count)) return false;
  const points = getPointCount(count);
  for (let index: usize = 0; index < points; index++) {
    subtract(SCRATCH, POINTS + POINT * index, TO_U_PLUS_ONE);
    multiply(DENOMINATORS + ELEMENT * index, SCRATCH, POINTS + POINT * index + Y);
  }
  if (!invertAll(INVERSES, DENOMINATORS, points)) return false;
  for (let point: usize = 0; point < points; point++) {
    convertToEdwards(POINTS + POINT * point, INVERSES + ELEMENT * point);
    for (let index = point, lane: usize = 0; index < count; index += points, lane++) {
      toInteger(FIRST, EDWARDS_X, lane);
      toInteger(SECOND, EDWARDS_Y, lane);
      store<i32>(SECOND, load<i32>(SECOND, INTEGER - 4) | ((load<i32>(FIRST) & 1) << SIGN_BIT), INTEGER - 4);
      store<bool>(RESULTS + index, areEqual(SECOND, EXPECTED + INTEGER * index));
    }
  }
  return true;
}
