// Maps JS values to JSON values. The rules are those of JSON.stringify, except that data loss is an error.

import { MAX_DEPTH, PYTHON_NUMBERS, TOO_DEEP } from "../../core/abi.ts";
import { getTypeTag } from "../../core/bytes.ts";
import { createFaultError } from "../../core/faults.ts";
import { formatPythonFloat } from "./numbers.ts";
import { createUnsupportedValueError, SerializationError } from "./serialization-error.ts";

export type JsonValue = null | boolean | number | string | JsonValue[] | JsonObject;
export type JsonObject = { [key: string]: JsonValue };

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Calls `toJSON`, and throws for an invalid Date. */
function callToJson(value: { toJSON(key: string): unknown }, key: string | number): unknown {
  const result = value.toJSON(String(key));
  if (result === null && getTypeTag(value) === "Date") throw createUnsupportedValueError("an invalid Date");
  return result;
}

/**
 * Throws for a class instance without enumerable keys whose class declares members or `#private` fields. Its state is
 * out of reach, so every instance would hash as `{}`.
 */
export function assertNoPrivateState(instance: object): void {
  let prototype = Object.getPrototypeOf(instance);
  // The root of the chain is `Object.prototype`, perhaps of another realm.
  for (; prototype && Object.getPrototypeOf(prototype); prototype = Object.getPrototypeOf(prototype)) {
    if (!Object.hasOwn(prototype, "constructor")) continue;
    if (Reflect.ownKeys(prototype).length > 1 || /[\s;{}]#[\p{ID_Start}$_]/u.test(String(prototype.constructor)))
      throw createUnsupportedValueError(
        `an instance of ${prototype.constructor.name || "a class"} without public fields or toJSON`,
      );
  }
}

/** For an object that is neither plain nor an array: returns its boxed primitive, or else the object itself. */
function unboxPrimitive(value: object): unknown {
  const tag = getTypeTag(value);
  if (tag === "Number" || tag === "String" || tag === "Boolean" || tag === "BigInt") return value.valueOf();
  // Built-ins such as Map and Error keep their content outside enumerable properties.
  if (tag !== "Object") throw createUnsupportedValueError(`a value of type ${tag}`);
  if ((JSON as { isRawJSON?(value: object): boolean }).isRawJSON?.(value))
    throw createUnsupportedValueError("a JSON.rawJSON value");
  return value;
}

/** Applies `toJSON` and unboxes. The result is a primitive, an array, or an object whose content is all enumerable. */
export function resolveValue(value: unknown, key: string | number): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (typeof (value as { toJSON?: unknown }).toJSON === "function") {
    value = callToJson(value as { toJSON(): unknown }, key);
    if (typeof value !== "object" || value === null) return value;
  }
  return Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype
    ? value
    : unboxPrimitive(value as object);
}

/** Formats a primitive other than a string, or throws if JSON cannot represent it. */
export function formatPrimitive(value: unknown, steps: number): string {
  if (typeof value === "number") {
    if (!Number.isFinite(value)) throw createUnsupportedValueError(String(value));
    return steps & PYTHON_NUMBERS && !Number.isSafeInteger(value) ? formatPythonFloat(value) : `${value}`;
  }
  if (value === null || typeof value === "boolean" || (typeof value === "bigint" && steps & PYTHON_NUMBERS))
    return `${value}`;
  throw createUnsupportedValueError(value === undefined ? "undefined" : `a ${typeof value}`);
}

/** A cycle causes unbounded nesting, so only containers from this depth on need `checkNesting`. */
export const CYCLE_CHECK_DEPTH = 16;

/** Throws at MAX_DEPTH or on a cycle. `ancestors` is the caller's stack of the checked containers. */
export function checkNesting(container: object, depth: number, ancestors: object[]): void {
  ancestors.length = depth - CYCLE_CHECK_DEPTH;
  if (depth === MAX_DEPTH || ancestors.includes(container))
    throw new SerializationError(createFaultError(TOO_DEEP), container);
  ancestors.push(container);
}
