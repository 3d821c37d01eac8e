// The three dialects are settings of one reader and one writer. docs/specification.md has the rules.
import { CANONICAL_JSON, KEEP_LONE_SURROGATES, PYTHON_NUMBERS, UTF16_KEY_ORDER } from "../../core/abi.ts";
import { createInvalidArgumentError, formatChoices } from "../../core/errors.ts";

export const DIALECT_STEPS = {
  "rfc-8785-jcs": CANONICAL_JSON | UTF16_KEY_ORDER,
  "signatrust-deterministic-json-v1": CANONICAL_JSON | KEEP_LONE_SURROGATES,
  "legacy-sortkeys-json-v0": CANONICAL_JSON | PYTHON_NUMBERS,
};

export type Dialect = keyof typeof DIALECT_STEPS;

export function getDialectSteps(dialect: Dialect): number {
  if (!Object.hasOwn(DIALECT_STEPS, dialect))
    throw createInvalidArgumentError(`the dialect must be ${formatChoices(Object.keys(DIALECT_STEPS))}`);
  return DIALECT_STEPS[dialect];
}

/** A lone surrogate counts as the code point of the same number. */
function compareByCodePoint(a: string, b: string): number {
  for (let index = 0; index < a.length && index < b.length; index++) {
    const difference = (a.codePointAt(index) as number) - (b.codePointAt(index) as number);
    if (difference) return difference;
  }
  return a.length - b.length;
}

/** Sorts keys in place. */
export function sortKeys(keys: string[], steps: number): string[] {
  // The two orders differ only at surrogates, and the built-in UTF-16 order is much faster.
  const needsCodePointOrder = !(steps & UTF16_KEY_ORDER) && keys.some((key) => /[\ud800-\udfff]/.test(key));
  return keys.sort(needsCodePointOrder ? compareByCodePoint : undefined);
}
