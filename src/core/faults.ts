// The code and message for each fault in abi.ts, shared by both engines.
import * as abi from "./abi.ts";
import { type ErrorCode, quoteText, ReceiptHashError } from "./errors.ts";

function describeFault(fault: number): [ErrorCode, string] {
  const faults: Record<number, [ErrorCode, string]> = {
    [abi.BAD_UTF8]: ["invalid-utf8", "the content is not valid UTF-8"],
    [abi.UTF16_INPUT]: ["invalid-utf8", "the input is UTF-16 and must be saved as UTF-8"],
    [abi.BASE64_CHARACTER]: ["invalid-base64", "a character is not in the base64 alphabet"],
    [abi.BASE64_AFTER_PADDING]: ["invalid-base64", "base64 data follows the padding"],
    [abi.BASE64_PADDING]: ["invalid-base64", "the base64 padding is wrong"],
    [abi.BASE64_LENGTH]: ["invalid-base64", "the base64 data has an impossible length"],
    [abi.BASE64_TRAILING_BITS]: ["invalid-base64", "the last base64 character has trailing bits that are not zero"],
    [abi.TOO_MANY_NON_STARTERS]: [
      "too-many-non-starters",
      `more than ${abi.MAX_NON_STARTERS} combining marks (non-starters) come in a row`,
    ],
    [abi.EXPECTED_VALUE]: ["invalid-json", "expected a JSON value"],
    [abi.EXPECTED_KEY]: ["invalid-json", "expected a JSON key in double quotes"],
    [abi.EXPECTED_COLON]: ["invalid-json", "expected a colon after the JSON key"],
    [abi.EXPECTED_SEPARATOR]: ["invalid-json", "expected a comma or the closing bracket"],
    [abi.TRAILING_TEXT]: ["invalid-json", "more text follows the JSON value"],
    [abi.UNEXPECTED_END]: ["invalid-json", "the JSON text ends too early"],
    [abi.BAD_NUMBER]: ["invalid-json", "a JSON number is malformed"],
    [abi.BAD_ESCAPE]: ["invalid-json", "a JSON string has a malformed escape"],
    [abi.CONTROL_CHARACTER]: [
      "invalid-json",
      "a JSON string has a control character or line break that is not escaped",
    ],
    [abi.LONE_SURROGATE]: ["lone-surrogate", "a string has a lone surrogate, which is not a Unicode character"],
    [abi.DUPLICATE_KEY]: ["duplicate-key", "an object has a duplicate key"],
    [abi.NUMBER_OVERFLOW]: ["number-overflow", "a number is too large for a double"],
    [abi.UNSAFE_INTEGER]: [
      "unsafe-integer",
      "an integer would be rounded to a different one; write it as a string, or allow that with roundIntegers (--round-integers)",
    ],
    [abi.TOO_DEEP]: ["too-deep", `nesting is deeper than ${abi.MAX_DEPTH} levels`],
    [abi.TOO_MANY_KEYS]: ["too-large", `the open objects have more than ${abi.MAX_OPEN_KEYS} keys, too many to sort`],
    [abi.OUT_OF_MEMORY]: ["out-of-memory", "there is not enough memory to sort this object"],
  };
  return faults[fault];
}

/** The keys and indexes that lead to a value. */
export type JsonPath = (string | number)[];

export function formatJsonPointer(path: JsonPath): string {
  return path.map((segment) => `/${String(segment).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

/** The usual reason why a character stands where JSON does not allow it. */
function getLikelyCause(fault: number, character: string): string | undefined {
  if (character === "/" || character === "#") return "JSON has no comments";
  if (character === "`") return "a Markdown fence is not JSON";
  if (character === "'") return "JSON has only double quotes";
  if (character === "\0") return "if the input is UTF-16, it must be saved as UTF-8";
  if (fault === abi.EXPECTED_VALUE && (character === "N" || character === "I"))
    return "JSON has no NaN, None or Infinity";
  if (fault === abi.TRAILING_TEXT && /[[{"\d]/.test(character))
    return "if this is JSON Lines, hash each line (receipt-hash hash --lines)";
  const closesContainer =
    (fault === abi.EXPECTED_VALUE && character === "]") || (fault === abi.EXPECTED_KEY && character === "}");
  return closesContainer ? "JSON has no trailing commas" : undefined;
}

/** `found` is the code of the character that broke JSON's grammar, or of its first byte. */
export function createFaultError(
  fault: number,
  offset?: number,
  path: JsonPath = [],
  foundCharCode?: number,
): ReceiptHashError {
  const [code, reason] = describeFault(fault);
  const character =
    foundCharCode !== undefined && foundCharCode < 0x80 ? String.fromCharCode(foundCharCode) : undefined;
  const details = character ? [`found ${quoteText(character)}`, getLikelyCause(fault, character)] : [];
  const pointer = path.length ? formatJsonPointer(path) : undefined;
  return new ReceiptHashError(code, [reason, ...details].filter(Boolean).join("; "), { offset, pointer });
}
