/** Why a call was refused. docs/library.md describes each code. */
export type ErrorCode =
  | "invalid-argument"
  | "invalid-profile"
  | "invalid-utf8"
  | "lone-surrogate"
  | "invalid-base64"
  | "too-many-non-starters"
  | "invalid-json"
  | "duplicate-key"
  | "number-overflow"
  | "unsafe-integer"
  | "too-deep"
  | "too-large"
  | "unsupported-value"
  | "salt-missing"
  | "salt-wrong"
  | "salt-invalid"
  | "salt-unexpected"
  | "invalid-key"
  | "invalid-receipt"
  | "invalid-statement"
  | "invalid-envelope"
  | "invalid-proof"
  | "invalid-checkpoint"
  | "archive-mismatch"
  | "archive-incomplete"
  | "unknown-algorithm"
  | "wasm-unavailable"
  | "out-of-memory"
  | "unreadable"
  | "resume-mismatch"
  | "queue-unavailable"
  | "ledger-full"
  | "ledger-busy"
  | "ledger-damaged"
  | "id-conflict"
  | "id-pruned"
  | "content-conflict"
  | "content-erased"
  | "store-failed"
  | "signer-timeout";

export interface ErrorLocation {
  /** A byte offset into the content. Past base64 decoding, it counts decoded bytes. */
  offset?: number | undefined;
  /** A JSON Pointer (RFC 6901). */
  pointer?: string | undefined;
}

const MAX_QUOTE_LENGTH = 200;

/** Quotes a user's text for a message, shortened if it is long. */
export function quoteText(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTE_LENGTH ? `${text.slice(0, MAX_QUOTE_LENGTH)}…` : text);
}

function formatLocation({ offset, pointer }: ErrorLocation): string {
  const parts = [offset === undefined ? "" : `byte ${offset}`, pointer ? quoteText(pointer) : ""].filter(Boolean);
  return parts.length ? ` (at ${parts.join(", ")})` : "";
}

/** The one error that this library throws for invalid content or arguments. */
export class ReceiptHashError extends Error {
  override readonly name = "ReceiptHashError";
  readonly code: ErrorCode;
  /** The message without the location. */
  readonly reason: string;
  declare readonly offset?: number;
  declare readonly pointer?: string;

  constructor(code: ErrorCode, reason: string, location: ErrorLocation = {}, options?: ErrorOptions) {
    super(reason + formatLocation(location), options);
    this.code = code;
    this.reason = reason;
    if (location.offset !== undefined) this.offset = location.offset;
    if (location.pointer !== undefined) this.pointer = location.pointer;
  }
}

export function createInvalidArgumentError(reason: string): ReceiptHashError {
  return new ReceiptHashError("invalid-argument", reason);
}

export function createStringTooLongError(): ReceiptHashError {
  return new ReceiptHashError("too-large", "the text is longer than the longest string that this runtime can hold");
}

/** Returns `error` if it is a ReceiptHashError, and rethrows it otherwise. */
export function expectReceiptHashError(error: unknown): ReceiptHashError {
  if (error instanceof ReceiptHashError) return error;
  throw error;
}

/** Returns the result of `operation`, or undefined if it throws a ReceiptHashError. */
export function catchValidationError<Result>(operation: () => Result): Result | undefined {
  try {
    return operation();
  } catch (error) {
    expectReceiptHashError(error);
    return undefined;
  }
}

/** Lists the choices for a message: `"a", "b" or "c"`. */
export function formatChoices(choices: readonly string[]): string {
  const quoted = choices.map(quoteText);
  return [quoted.slice(0, -1).join(", "), quoted.at(-1)].filter(Boolean).join(" or ");
}
