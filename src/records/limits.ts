import { formatNumber } from "../core/display.ts";
import { ReceiptHashError } from "../core/errors.ts";

/** An audit buffers each record, and fails a larger one with `too-large`. */
export const MAX_RECORD_BYTES = 64 * 1024 * 1024;

/** Called before signing, so that we never sign a record that an audit would fail for its size. */
export function assertRecordSize(byteLength: number, recordName: string): void {
  if (byteLength <= MAX_RECORD_BYTES) return;
  const [size, limit] = [byteLength, MAX_RECORD_BYTES].map(formatNumber);
  throw new ReceiptHashError("too-large", `${recordName} would take ${size} bytes; a record's limit is ${limit}`);
}
