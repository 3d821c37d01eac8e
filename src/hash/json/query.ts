// Queries read selected members out of a JSON object's canonical text. Parsing a whole receipt takes longer than
// canonicalising and hashing it, so projection saves 26 to 48% of an audit.
import type { Stage } from "../../core/stage.ts";
import * as abi from "./query-abi.ts";
import type { JsonValue } from "./values.ts";

/** A member's bytes. Converting them to a string or an object would take longer than hashing them. */
export class RawSlice {
  readonly bytes: Uint8Array<ArrayBuffer>;
  /** Whether `bytes` is a decoded base64 string, the UTF-8 of a string, or the JSON text of a container. */
  readonly encoding: "base64" | "string" | "value";

  constructor(bytes: Uint8Array<ArrayBuffer>, encoding: RawSlice["encoding"]) {
    this.bytes = bytes;
    this.encoding = encoding;
  }
}

/** Specifies how one member is read. `Value` is its type in the projection. */
export class Selector<Value = unknown> {
  readonly mode: number;
  readonly convert: ((value: JsonValue) => Value) | undefined;
  readonly elementQuery: Query | undefined;

  constructor(mode: number, convert?: (value: JsonValue) => Value, elementQuery?: Query) {
    this.mode = mode;
    this.convert = convert;
    this.elementQuery = elementQuery;
  }
}

/** Keys must be ASCII without escapes, of at most 14 characters. */
export interface FieldSelection {
  [key: string]: Selector | FieldSelection;
}

/** A member is undefined if it is missing, or if it has a nested selection and is not an object. */
export type Projection<Selection> = {
  [Key in keyof Selection]:
    | (Selection[Key] extends Selector<infer Value> ? Value : Projection<Selection[Key]>)
    | undefined;
};

export const selectParsed = (): Selector<JsonValue> => new Selector(abi.PARSED);

/** For a value that many texts repeat. It is parsed and converted once and then shared, so it must not be mutated. */
export const selectCached = <Value = JsonValue>(convert?: (value: JsonValue) => Value): Selector<Value> =>
  new Selector(abi.CACHED, convert);

/** Gives a RawSlice for a valid base64 string without escapes, and otherwise the parsed value. */
export const selectBase64 = (): Selector<RawSlice | JsonValue> => new Selector(abi.BASE64);

/** Gives a RawSlice for a container or a string without `\u` escapes, and otherwise the parsed value. */
export const selectRaw = (): Selector<RawSlice | JsonValue> => new Selector(abi.RAW);

export const MAX_SELECTED_OBJECTS = 16;

/** Projects each element of an array of 1 to MAX_SELECTED_OBJECTS objects. Any other value gives undefined. */
export const selectObjects = <Selection extends FieldSelection>(
  query: Query<Selection>,
): Selector<Projection<Selection>[]> => new Selector(abi.OBJECTS, undefined, query);

export interface Query<Selection extends FieldSelection = FieldSelection> {
  selection: Selection;
  /** A closed query does not match an object that has an unselected member. */
  isClosed: boolean;
}

export function createQuery<Selection extends FieldSelection>(
  selection: Selection,
  { isClosed = false } = {},
): Query<Selection> {
  return { selection, isClosed };
}

/** The sink of a canonicalising pipeline. It buffers the text. */
export interface CanonicalText extends Stage {
  parse(): JsonValue;
  /** Returns the offset of the first byte that differs from `other`, or undefined if they are equal. */
  findFirstDifference(other: Uint8Array): number | undefined;
  /** Returns undefined if the query does not match, and always on the `js` engine. The caller then uses `parse`. */
  project<Selection extends FieldSelection>(query: Query<Selection>): Projection<Selection> | undefined;
  /**
   * Returns the text of the object that `selection` matched in the last projection, without two members. Both must be
   * present, in sorted order, and not the object's first. The text is modified in place, and cannot be read again.
   */
  omitMembers<Selection extends FieldSelection>(
    selection: Selection,
    firstKey: keyof Selection,
    secondKey: keyof Selection,
  ): Uint8Array;
}
