// Input, output and exit statuses, for all the commands.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { escapeControls, formatForDisplay, formatJsonLine } from "../../core/display.ts";
import { type ErrorCode, ReceiptHashError } from "../../core/errors.ts";
import { runFileOperation } from "../../node/files.ts";

export const EXIT = { verified: 0, failed: 1, usageError: 2, incomplete: 3 } as const;

/** Any other code means invalid content. */
const USAGE_ERROR_CODES: ErrorCode[] = [
  "invalid-argument",
  "invalid-profile",
  "invalid-key",
  "salt-missing",
  "salt-wrong",
  "salt-invalid",
  "salt-unexpected",
  "wasm-unavailable",
  "out-of-memory",
  "unreadable",
  "resume-mismatch",
  "queue-unavailable",
  "store-failed",
  "ledger-busy",
  "ledger-damaged",
  "id-conflict",
  "id-pruned",
  "content-conflict",
  "content-erased",
  "archive-mismatch",
  "archive-incomplete",
];

export function printWarning(message: string, format = formatForDisplay): void {
  process.stderr.write(`receipt-hash: ${format(message)}\n`);
}

/** Prints an error, and raises the exit status to match. */
export function reportError(error: ReceiptHashError, inputName?: string): void {
  const status = USAGE_ERROR_CODES.includes(error.code) ? EXIT.usageError : EXIT.failed;
  const prefix = inputName && error.code !== "unreadable" ? `${inputName}: ` : "";
  // A store's error may end in an SQL statement to run, so it is not truncated.
  printWarning(`${prefix}${error.message} [${error.code}]`, error.code === "store-failed" ? escapeControls : undefined);
  process.exitCode = Math.max(Number(process.exitCode ?? 0), status);
}

/** Writes to standard output, and waits if its reader is behind. */
export async function printOutput(output: string | Uint8Array): Promise<void> {
  if (!process.stdout.write(output)) await once(process.stdout, "drain");
}

export function printJson(value: unknown): Promise<void> {
  return printOutput(formatJsonLine(value));
}

export const MAX_BUFFERED_INPUT_BYTES = 256 * 1024 * 1024;

export async function readAllBytes(source: AsyncIterable<Uint8Array>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of source) {
    size += chunk.length;
    if (size > MAX_BUFFERED_INPUT_BYTES)
      throw new ReceiptHashError("too-large", `this command takes at most ${MAX_BUFFERED_INPUT_BYTES} bytes`);
    chunks.push(Buffer.from(chunk));
  }
  return Buffer.concat(chunks);
}

/** Runs `parse` on a small file, such as a key or a profile. Whatever is wrong with it is the call's fault. */
export async function parseFile<Result>(
  path: string,
  parse: (bytes: Uint8Array) => Result | Promise<Result>,
): Promise<Result> {
  const bytes = runFileOperation(path, () => readFileSync(path));
  try {
    return await parse(bytes);
  } catch (error) {
    if (!(error instanceof ReceiptHashError)) throw error;
    throw new ReceiptHashError(
      USAGE_ERROR_CODES.includes(error.code) ? error.code : "invalid-argument",
      `${path}: ${error.message}`,
    );
  }
}
