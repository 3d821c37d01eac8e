import { decodeUtf8 } from "../../core/bytes.ts";
import { BACKSLASH, COMMA, OPEN_ARRAY, OPEN_OBJECT, QUOTE } from "../../core/characters.ts";
import { formatNumber } from "../../core/display.ts";
import { ReceiptHashError } from "../../core/errors.ts";
import type { Content } from "../../core/stage.ts";
import type { JsonValue } from "./values.ts";

// JSON.parse takes superlinear time and 20 times the text's size on `[{},{},…]`, and running out of heap is fatal.
export const MAX_PARSED_CONTAINERS = 4_000_000;
export const MAX_PARSED_VALUES = 40_000_000;

function createLimitError(limit: number, kind: string): ReceiptHashError {
  return new ReceiptHashError(
    "too-large",
    `the JSON text has more than ${formatNumber(limit)} ${kind}, too many to parse`,
  );
}

/** Returns the index of the quote that closes the string at `start`. */
function findClosingQuote(text: string, start: number): number {
  for (let index = text.indexOf('"', start + 1); index >= 0; index = text.indexOf('"', index + 1)) {
    let backslashCount = 0;
    while (text.charCodeAt(index - backslashCount - 1) === BACKSLASH) backslashCount++;
    if (backslashCount % 2 === 0) return index;
  }
  return text.length;
}

/** Throws `too-large` if `content`, which is valid JSON or a prefix of it, exceeds MAX_PARSED_CONTAINERS or MAX_PARSED_VALUES. */
export function assertParsableSize(content: Content): void {
  if (content.length <= 2 * MAX_PARSED_CONTAINERS) return;
  const text = typeof content === "string" ? content : decodeUtf8(content);
  for (let index = 0, containerCount = 0, commaCount = 0; index < text.length; index++) {
    const codeUnit = text.charCodeAt(index);
    if (codeUnit === QUOTE) index = findClosingQuote(text, index);
    else if (codeUnit === COMMA && ++commaCount >= MAX_PARSED_VALUES)
      throw createLimitError(MAX_PARSED_VALUES, "values");
    else if ((codeUnit === OPEN_ARRAY || codeUnit === OPEN_OBJECT) && ++containerCount > MAX_PARSED_CONTAINERS)
      throw createLimitError(MAX_PARSED_CONTAINERS, "arrays and objects");
  }
}

/** JSON.parse, for text that is known to be valid but may start with a byte order mark. */
export function parseValidatedJson(text: Content): JsonValue {
  const decoded = typeof text === "string" ? text : decodeUtf8(text);
  assertParsableSize(decoded);
  return JSON.parse(decoded.charCodeAt(0) === 0xfeff ? decoded.slice(1) : decoded);
}
