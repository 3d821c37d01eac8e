// Verifies signatures with precomputed tables. An instance handles one curve.
import { INTEGER_SIZE } from "../../src/keys/curves/abi";
import { setConversion } from "./ed25519";
import { setField } from "./field";
import { growMemory, INPUT, TABLES } from "./memory";
import { setEquation } from "./points";
import { configureTables } from "./tables";

export { addEd25519, finishEd25519 } from "./ed25519";
// The arithmetic is exported for its tests.
export { reduceScalar } from "./ed25519-scalar";
export { invert, multiply, multiplyAndSubtract, squareAndSubtract, toInteger } from "./field";
export { divide } from "./integers";
export { INPUT, RESULTS } from "./memory";
export { addP256, finishP256 } from "./p256";
export { buildTable } from "./tables";

/** Reads the curve's constants from INPUT, in the order that src/keys/curves/tables.ts writes them. */
export function setCurve(isP256: bool, digitBits: usize): void {
  setField(isP256, INPUT);
  configureTables(INPUT + 2 * INTEGER_SIZE, digitBits);
  setEquation(INPUT + 3 * INTEGER_SIZE);
  if (!isP256) setConversion(INPUT + 5 * INTEGER_SIZE);
}

growMemory(TABLES);
