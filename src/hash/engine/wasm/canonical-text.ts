// Buffers canonical text in a dedicated instance, and projects members out of it with assembly/json/projection.ts.
// Field descriptors are in the instance's scratch buffer, the text is on its heap, and kernel output follows the text.
import { CLOSE_ARRAY, OPEN_ARRAY, OPEN_OBJECT } from "../../../core/characters.ts";
import { allocateBytes } from "../../../core/slab.ts";
import { parseValidatedJson } from "../../json/parse.ts";
import {
  type CanonicalText,
  type FieldSelection,
  MAX_SELECTED_OBJECTS,
  type Projection,
  type Query,
  RawSlice,
} from "../../json/query.ts";
import * as abi from "../../json/query-abi.ts";
import type { JsonValue } from "../../json/values.ts";
import { getKernelModule } from "./compile.ts";
import { FIELD_SIZE, type Field, FieldTable } from "./field-table.ts";
import { KernelInstance } from "./instance.ts";
import { MAX_SHARED_MEMORY_BYTES } from "./session.ts";

/** Vector loads and stores overrun their range by less than this. */
const MARGIN = 128;

class WasmCanonicalText implements CanonicalText {
  private readonly instance = new KernelInstance(getKernelModule());
  private readonly kernels = this.instance.kernels;
  private readonly start: number = this.kernels.HEAP.value;
  private end = this.start;
  private bytes = this.instance.views.bytes;
  private words = new Uint32Array(this.bytes.buffer);
  private readonly table = new FieldTable(this.instance, this.instance.scratch);
  private lastFields: Field[] = [];

  write(chunk: Uint8Array): void {
    const end = this.end + chunk.length;
    // Kernel output is never longer than the text.
    const requiredSize = 2 * end - this.start + 2 * MARGIN;
    if (requiredSize > this.bytes.length) {
      this.kernels.growMemory(BigInt(requiredSize));
      this.bytes = this.instance.views.bytes;
      this.words = new Uint32Array(this.bytes.buffer);
    }
    this.bytes.set(chunk, this.end);
    this.end = end;
  }

  /** Returns whether the instance is small enough to reuse. */
  clear(): boolean {
    this.end = this.start;
    return this.bytes.length <= MAX_SHARED_MEMORY_BYTES;
  }

  parse(start = this.start, end = this.end): JsonValue {
    return parseValidatedJson(this.bytes.subarray(start, end));
  }

  findFirstDifference(other: Uint8Array): number | undefined {
    const { start, end } = this;
    const length = Math.min(end - start, other.length);
    this.bytes.set(length < other.length ? other.subarray(0, length) : other, end);
    const commonLength = this.kernels.measureCommonPrefix(start, end, length);
    return commonLength === end - start && commonLength === other.length ? undefined : commonLength;
  }

  project<Selection extends FieldSelection>(query: Query<Selection>): Projection<Selection> | undefined {
    this.lastFields = this.table.getFields(query);
    return this.projectObject(this.lastFields, this.start) as Projection<Selection> | undefined;
  }

  omitMembers(selection: FieldSelection, firstKey: PropertyKey, secondKey: PropertyKey): Uint8Array {
    const { bytes, words, lastFields } = this;
    const objectIndex = lastFields.findIndex((field) => field.selection === selection);
    const findWord = (memberKey: PropertyKey): number =>
      (lastFields.find(({ key, parentIndex }) => parentIndex === objectIndex && key === memberKey) as Field).word;
    // A member starts with a comma, its key and a colon.
    const getMemberStart = (word: number): number => words[word + abi.START] - words[word + abi.KEY_LENGTH] - 2;
    const [object, first, second] = [lastFields[objectIndex].word, findWord(firstKey), findWord(secondKey)];
    const middleEnd = getMemberStart(first) + getMemberStart(second) - words[first + abi.END];
    bytes.copyWithin(getMemberStart(first), words[first + abi.END], getMemberStart(second));
    bytes.copyWithin(middleEnd, words[second + abi.END], words[object + abi.END]);
    return bytes.subarray(words[object + abi.START], middleEnd + words[object + abi.END] - words[second + abi.END]);
  }

  private projectObject(fields: Field[], objectStart: number): unknown {
    const descriptors = 4 * fields[0].word;
    const descriptorsEnd = descriptors + FIELD_SIZE * fields.length;
    const output = this.end + MARGIN;
    const outputEnd = this.kernels.projectMembers(descriptors, descriptorsEnd, objectStart, output) >>> 0;
    if (outputEnd === 0) return undefined;
    const parsedValues = outputEnd > output ? (this.parse(output, outputEnd) as JsonValue[]) : [];
    const values: unknown[] = new Array(fields.length);
    for (let index = 0, parsedCount = 0; index < fields.length; index++) {
      const field = fields[index];
      if (this.words[field.word + abi.START] === 0) continue;
      values[index] = field.selector.mode === abi.PARSED ? parsedValues[parsedCount++] : this.readMember(field);
      if (index > 0) (values[field.parentIndex] as Record<string, unknown>)[field.key] = values[index];
    }
    return values[0];
  }

  private readMember(field: Field): unknown {
    const { bytes, words, kernels } = this;
    const { mode, elementQuery } = field.selector;
    const start = words[field.word + abi.START];
    const end = words[field.word + abi.END];
    if (field.selection) return bytes[start] === OPEN_OBJECT ? { ...field.template } : undefined;
    if (mode === abi.CACHED) return this.readCachedMember(field, start, end);
    if (elementQuery) return this.projectElements(this.table.getFields(elementQuery), start);
    if (mode === abi.RAW && (bytes[start] === OPEN_OBJECT || bytes[start] === OPEN_ARRAY))
      return new RawSlice(this.copyRange(start, end), "value");
    const output = this.end + MARGIN;
    const isBase64 = mode === abi.BASE64;
    const outputEnd =
      (isBase64 ? kernels.decodeString(start, end, output) : kernels.unescapeString(start, output)) >>> 0;
    if (outputEnd === 0) return this.parse(start, end);
    return new RawSlice(this.copyRange(output, outputEnd), isBase64 ? "base64" : "string");
  }

  private copyRange(start: number, end: number): Uint8Array<ArrayBuffer> {
    const copy = allocateBytes(end - start);
    copy.set(this.bytes.subarray(start, end));
    return copy;
  }

  private readCachedMember({ word, cache, selector }: Field, start: number, end: number): unknown {
    const serial = this.words[word + abi.SERIAL];
    const entry = cache[serial % abi.CACHE_ENTRY_COUNT];
    if (serial !== 0 && entry?.serial === serial) return entry.value;
    const parsed = this.parse(start, end);
    const value = selector.convert ? selector.convert(parsed) : parsed;
    if (serial !== 0) cache[serial % abi.CACHE_ENTRY_COUNT] = { serial, value };
    return value;
  }

  private projectElements(fields: Field[], arrayStart: number): unknown[] | undefined {
    if (this.bytes[arrayStart] !== OPEN_ARRAY) return undefined;
    const projections: unknown[] = [];
    const endWord = fields[0].word + abi.END;
    for (let address = arrayStart; this.bytes[address] !== CLOSE_ARRAY; address = this.words[endWord]) {
      const projection = this.projectObject(fields, address + 1);
      if (!projection || projections.push(projection) > MAX_SELECTED_OBJECTS) return undefined;
    }
    return projections;
  }
}

let sharedText: WasmCanonicalText | undefined;

export function withWasmText<Result>(callback: (text: CanonicalText) => Result): Result {
  sharedText ??= new WasmCanonicalText();
  try {
    return callback(sharedText);
  } finally {
    if (!sharedText.clear()) sharedText = undefined;
  }
}
