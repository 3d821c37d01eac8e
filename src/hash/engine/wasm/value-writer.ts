// The `wasm` engine's writer of JS values. It records one instruction per token, and concatenates the strings, so that a
// batch takes one call to the host's encoder and one to the kernel. json/writer.ts is the reference.
import { KEEP_LONE_SURROGATES, PYTHON_NUMBERS } from "../../../core/abi.ts";
import type { Stage } from "../../../core/stage.ts";
import { SerializationError } from "../../json/serialization-error.ts";
import { getShape } from "../../json/shapes.ts";
import * as abi from "../../json/tape-abi.ts";
import {
  assertNoPrivateState,
  CYCLE_CHECK_DEPTH,
  checkNesting,
  formatPrimitive,
  resolveValue,
} from "../../json/values.ts";
import { writeValueInJs } from "../../json/writer.ts";
import { createTextInstruction, Tape } from "./tape.ts";

type ValueWriter = (value: unknown, steps: number, sink: Stage) => void;

/**
 * Each `write` function takes the batch's instruction count and returns the new one. With that in a register, and the
 * arrays as constants of a single closure, documents of small objects hash 10 to 15% faster than with a class's fields.
 */
function createValueWriter(): ValueWriter {
  const tape = new Tape();
  const { instructions, doubles } = tape;
  const [NULL, TRUE, FALSE] = ["null", "true", "false"].map((literal) => tape.addToken(literal, abi.IS_VALUE));
  const [OPEN_ARRAY, OPEN_OBJECT, OPEN_STRING] = [...'[{"'].map((token) => tape.addToken(token, abi.STARTS_VALUE));
  const [CLOSE_ARRAY, CLOSE_OBJECT, CLOSE_STRING] = [...']}"'].map((token) => tape.addToken(token, abi.ENDS_VALUE));
  const COLON = tape.addToken(":", 0);
  const deepContainers: object[] = [];
  let steps = 0;
  let sink: Stage | undefined;
  let doubleCount = 0;
  let batchText = "";

  function flush(count: number, isLast = false): number {
    sink?.write(tape.render(count, doubleCount, batchText), isLast);
    doubleCount = 0;
    batchText = "";
    return 0;
  }

  function writeInstruction(instruction: number, count: number): number {
    instructions[count] = instruction;
    return count + 1 < abi.CAPACITY ? count + 1 : flush(abi.CAPACITY);
  }

  function writeText(text: string, isQuoted: boolean, count: number): number {
    if (batchText.length + text.length > abi.MAX_TEXT_LENGTH) return writeTextAfterFlush(text, isQuoted, count);
    batchText += text;
    return writeInstruction(createTextInstruction(text.length, isQuoted, abi.IS_VALUE), count);
  }

  function writeTextAfterFlush(text: string, isQuoted: boolean, count: number): number {
    if (text.length <= abi.MAX_TEXT_LENGTH) return writeText(text, isQuoted, flush(count));
    flush(writeInstruction(isQuoted ? OPEN_STRING : createTextInstruction(0, false, abi.STARTS_VALUE), count));
    tape.writeCharacters(text, sink as Stage);
    return writeInstruction(isQuoted ? CLOSE_STRING : createTextInstruction(0, false, abi.ENDS_VALUE), 0);
  }

  function writeNumber(value: number, count: number): number {
    if (value === (value & abi.MAX_OPERAND))
      return writeInstruction((value << abi.OPERAND_SHIFT) | abi.IS_VALUE | abi.INTEGER, count);
    if (steps & PYTHON_NUMBERS || !Number.isFinite(value))
      return writeText(formatPrimitive(value, steps), false, count);
    doubles[doubleCount++] = value;
    return writeInstruction(abi.IS_VALUE | abi.DOUBLE, count);
  }

  function writeValue(value: unknown, depth: number, count: number): number {
    if (typeof value === "string") return writeText(value, true, count);
    if (typeof value === "number") return writeNumber(value, count);
    if (value === null) return writeInstruction(NULL, count);
    if (typeof value === "boolean") return writeInstruction(value ? TRUE : FALSE, count);
    if (typeof value !== "object") return writeText(formatPrimitive(value, steps), false, count);
    if (depth >= CYCLE_CHECK_DEPTH) checkNesting(value, depth, deepContainers);
    return Array.isArray(value) ? writeArray(value, depth + 1, count) : writeObject(value, depth + 1, count);
  }

  function writeArray(array: unknown[], depth: number, count: number): number {
    count = writeInstruction(OPEN_ARRAY, count);
    for (let index = 0, { length } = array; index < length; index++) {
      const element = array[index];
      if (typeof element === "number") count = writeNumber(element, count);
      else count = writeValue(resolveValue(element, index) ?? null, depth, count);
    }
    return writeInstruction(CLOSE_ARRAY, count);
  }

  function writeObject(object: object, depth: number, count: number): number {
    const keys = Object.keys(object);
    count = writeInstruction(OPEN_OBJECT, count);
    if (keys.length === 0) {
      assertNoPrivateState(object);
      return writeInstruction(CLOSE_OBJECT, count);
    }
    const shape = getShape(keys, steps);
    shape.keyTokens ??= shape.keyTexts?.map(addKeyToken);
    const { sortedKeys, keyTokens } = shape;
    for (let index = 0; index < sortedKeys.length; index++) {
      const key = sortedKeys[index];
      const value = resolveValue((object as Record<string, unknown>)[key], key);
      if (value === undefined) continue;
      const token = keyTokens === undefined ? 0 : keyTokens[index];
      count = token === 0 ? writeInstruction(COLON, writeText(key, true, count)) : writeInstruction(token, count);
      count = writeValue(value, depth, count);
    }
    return writeInstruction(CLOSE_OBJECT, count);
  }

  function addKeyToken(keyText: string): number {
    return tape.addToken(keyText, abi.STARTS_VALUE);
  }

  return (value, documentSteps, documentSink) => {
    steps = documentSteps;
    sink = documentSink;
    tape.startDocument((steps & KEEP_LONE_SURROGATES) !== 0);
    try {
      flush(writeValue(resolveValue(value, ""), 0, 0), true);
    } finally {
      sink = undefined;
      doubleCount = 0;
      batchText = "";
      if (deepContainers.length > 0) deepContainers.length = 0;
    }
  };
}

let sharedWriter: ValueWriter | undefined;
/** True inside a getter or `toJSON` that has called back into the library. */
let isWriting = false;

export function writeValueInWasm(value: unknown, steps: number, sink: Stage): void {
  if (isWriting) {
    writeValueInJs(value, steps, sink);
    return;
  }
  sharedWriter ??= createValueWriter();
  isWriting = true;
  try {
    sharedWriter(value, steps, sink);
  } catch (error) {
    if (!(error instanceof SerializationError)) throw error;
    // This writer tracks no path, and detects lone surrogates a batch late. The reference finds the first error.
    writeValueInJs(value, steps, { write() {} });
    throw error.toError();
  } finally {
    isWriting = false;
  }
}
