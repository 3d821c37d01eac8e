// Serialises a JS value as canonical text, in any dialect. This is the reference for engine/wasm/value-writer.ts.
import { KEEP_LONE_SURROGATES, LONE_SURROGATE, WINDOW_SIZE } from "../../core/abi.ts";
import { encodeUtf8, endsWithHighSurrogate } from "../../core/bytes.ts";
import { createStringTooLongError } from "../../core/errors.ts";
import { createFaultError } from "../../core/faults.ts";
import type { Stage } from "../../core/stage.ts";
import { type Dialect, getDialectSteps } from "./dialects.ts";
import { prependContainer, SerializationError } from "./serialization-error.ts";
import { getShape } from "./shapes.ts";
import { assertNoPrivateState, CYCLE_CHECK_DEPTH, checkNesting, formatPrimitive, resolveValue } from "./values.ts";

// Quoting a short string that does not match is faster than JSON.stringify.
const MAX_SCANNED_LENGTH = 100;
const MAY_NEED_ESCAPE = /["\\\0-\x1f\ud800-\udfff]/;

class TextWriter {
  private readonly steps: number;
  private readonly sink: Stage<string>;
  private readonly deepContainers: object[] = [];
  private text = "";

  constructor(steps: number, sink: Stage<string>) {
    this.steps = steps;
    this.sink = sink;
  }

  writeDocument(value: unknown): void {
    try {
      this.writeValue(resolveValue(value, ""), 0);
    } catch (error) {
      throw error instanceof SerializationError ? error.toError() : error;
    }
    this.sink.write(this.text, true);
  }

  private append(token: string): void {
    this.text += token;
    if (this.text.length < WINDOW_SIZE) return;
    this.sink.write(this.text, false);
    this.text = "";
  }

  private writeValue(value: unknown, depth: number): void {
    if (typeof value === "string") this.writeString(value);
    else if (typeof value !== "object" || value === null) this.append(formatPrimitive(value, this.steps));
    else {
      if (depth >= CYCLE_CHECK_DEPTH) checkNesting(value, depth, this.deepContainers);
      if (Array.isArray(value)) this.writeArray(value, depth + 1);
      else this.writeObject(value as Record<string, unknown>, depth + 1);
    }
  }

  /** Escapes one window at a time, because the whole result could exceed the maximum string length. */
  private writeString(text: string): void {
    if (text.length <= MAX_SCANNED_LENGTH && !MAY_NEED_ESCAPE.test(text)) {
      this.append(`"${text}"`);
      return;
    }
    if (!(this.steps & KEEP_LONE_SURROGATES) && !text.isWellFormed())
      throw new SerializationError(createFaultError(LONE_SURROGATE));
    this.text += '"';
    for (let start = 0; start < text.length; ) {
      let fragment = text.slice(start, start + WINDOW_SIZE);
      if (fragment.length === WINDOW_SIZE && endsWithHighSurrogate(fragment)) fragment = fragment.slice(0, -1);
      start += fragment.length;
      this.append(JSON.stringify(fragment).slice(1, -1));
    }
    this.text += '"';
  }

  private writeArray(array: unknown[], depth: number): void {
    let index = 0;
    this.text += "[";
    try {
      for (const { length } = array; index < length; index++) {
        if (index > 0) this.text += ",";
        this.writeValue(resolveValue(array[index], index) ?? null, depth);
      }
    } catch (error) {
      throw prependContainer(error, array, index);
    }
    this.append("]");
  }

  private writeObject(object: Record<string, unknown>, depth: number): void {
    const keys = Object.keys(object);
    if (keys.length === 0) {
      assertNoPrivateState(object);
      this.append("{}");
      return;
    }
    const { sortedKeys, keyTexts } = getShape(keys, this.steps);
    let separator = "{";
    let index = 0;
    try {
      for (; index < sortedKeys.length; index++) {
        const key = sortedKeys[index];
        const value = resolveValue(object[key], key);
        if (value === undefined) continue;
        this.text += separator;
        separator = ",";
        if (keyTexts === undefined) this.writeString(key);
        this.text += keyTexts?.[index] ?? ":";
        this.writeValue(value, depth);
      }
    } catch (error) {
      throw prependContainer(error, object, sortedKeys[index]);
    }
    this.append(separator === "," ? "}" : "{}");
  }
}

export function writeValueInJs(value: unknown, steps: number, sink: Stage): void {
  new TextWriter(steps, { write: (text, isLast) => sink.write(encodeUtf8(text), isLast) }).writeDocument(value);
}

export function stringifyInJs(value: unknown, steps: number): string {
  const chunks: string[] = [];
  new TextWriter(steps, { write: (text) => chunks.push(text) }).writeDocument(value);
  try {
    return chunks.join("");
  } catch {
    throw createStringTooLongError();
  }
}

let stringify = stringifyInJs;

/**
 * `canonicalize` imports no engine, so that it bundles alone in under 6 kB. Where the engines are loaded anyway, they
 * register their writer, which is up to six times as fast.
 */
export function registerStringifier(stringifier: typeof stringifyInJs): void {
  stringify = stringifier;
}

/** The canonical text of a JS value. */
export function canonicalize(value: unknown, dialect: Dialect = "rfc-8785-jcs"): string {
  return stringify(value, getDialectSteps(dialect));
}
