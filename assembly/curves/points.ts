// Affine points of a curve y² = x³ + ax + b, one in each lane. Many additions share one inversion, and then each takes
// six multiplications, which is fewer than in any projective form. The formulas fail if the two points have the same x.
// That makes the shared inversion fail, so the case is always detected.
import {
  copy,
  ELEMENT,
  invert,
  invertAll,
  loadElements,
  multiply,
  multiplyAndSubtract,
  squareAndSubtract,
  subtract,
} from "./field";
import { DENOMINATORS, INVERSES, POINT } from "./memory";

export const Y: usize = ELEMENT;

const MINUS_THIRD_OF_A = memory.data(2 * <i32>ELEMENT, 16);
const THREE_HALVES = MINUS_THIRD_OF_A + ELEMENT;

const SLOPE = memory.data(3 * <i32>ELEMENT, 16);
const NEW_X = SLOPE + ELEMENT;
const SCRATCH = NEW_X + ELEMENT;

/** `integers` are the bytes of -a/3 and of 3/2. */
export function setEquation(integers: usize): void {
  loadElements(MINUS_THIRD_OF_A, integers, 2);
}

/** The sum of two points, given the slope of the line through them. */
function addAlongSlope(to: usize, a: usize, b: usize): void {
  squareAndSubtract(NEW_X, SLOPE, a, b);
  subtract(SCRATCH, a, NEW_X);
  multiplyAndSubtract(to + Y, SLOPE, SCRATCH, a + Y);
  copy(to, NEW_X);
}

export function doublePoint(to: usize, point: usize): bool {
  if (!invert(SCRATCH, point + Y)) return false;
  multiplyAndSubtract(SLOPE, point, point, MINUS_THIRD_OF_A);
  multiply(SLOPE, SLOPE, THREE_HALVES);
  multiply(SLOPE, SLOPE, SCRATCH);
  addAlongSlope(to, point, point);
  return true;
}

/** Adds two arrays of points elementwise. With a `strideOfB` of zero, one point is added to every point of the first array. */
export function addPoints(to: usize, a: usize, b: usize, strideOfB: usize, count: usize): bool {
  for (let index: usize = 0; index < count; index++)
    subtract(DENOMINATORS + ELEMENT * index, b + strideOfB * index, a + POINT * index);
  if (!invertAll(INVERSES, DENOMINATORS, count)) return false;
  for (let index: usize = 0; index < count; index++) {
    const left = a + POINT * index;
    const right = b + strideOfB * index;
    subtract(SLOPE, right + Y, left + Y);
    multiply(SLOPE, SLOPE, INVERSES + ELEMENT * index);
    addAlongSlope(to + POINT * index, left, right);
  }
  return true;
}
