// The kernels' imports, implemented in src/hash/engine/wasm/instance.ts.

/** Passes output to the sink. The range is valid only during the call. `isLast` marks the end of the content. */
export declare function writeToSink(start: usize, length: usize, isLast: bool): void;

let isCapturing = false;
let emissionCount = 0;
/** The output since `captureOutput`, if it came in one piece. Otherwise the start is 0. */
export let capturedStart: usize = 0;
export let capturedLength: usize = 0;

/** From now on, this instance keeps its output for the calling kernel, and the sink gets none. */
export function captureOutput(): void {
  isCapturing = true;
  emissionCount = 0;
  capturedStart = 0;
}

export function emitOutput(start: usize, length: usize, isLast: bool): void {
  if (!isCapturing) writeToSink(start, length, isLast);
  capturedStart = emissionCount++ ? 0 : start;
  capturedLength = length;
}

/** Throws, and never returns. `fault` is a fault code from abi.ts. */
export declare function throwFault(fault: i32, offset: f64): void;

/** Sets the offending byte for the next `throwFault`. */
export declare function reportUnexpectedByte(byte: u32): void;

/** Appends a key, as canonical JSON text, to the JSON Pointer of the next `throwFault`. */
export declare function pushPathKey(start: usize, length: usize): void;

/** Appends an array index to the JSON Pointer of the next `throwFault`. */
export declare function pushPathIndex(index: f64): void;

/**
 * Replaces a number with its canonical text. Returns the new length, or a negated fault code. If `mustBeExact`, a
 * number that rounding would change is a fault.
 */
export declare function roundNumber(start: usize, length: usize, mustBeExact: bool): i32;

/** Like `roundNumber`, but formats a literal with a fraction or an exponent as Python does. */
export declare function formatPythonFloat(start: usize, length: usize): i32;

/** Writes a number as ECMAScript does, and returns its length. */
export declare function formatDouble(value: f64, output: usize): usize;
