// Strict base64 (RFC 4648) in either alphabet.
import * as abi from "../../../core/abi.ts";
import { createFaultError } from "../../../core/faults.ts";
import type { Stage } from "../../../core/stage.ts";

const INVALID = -1;
const WHITESPACE = -2;
const PADDING = -3;

let sextetTable: Int8Array | undefined;

function createSextetTable(): Int8Array {
  const table = new Int8Array(256).fill(INVALID);
  for (const symbols of ["+/", "-_"]) {
    const alphabet = `ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789${symbols}`;
    for (let value = 0; value < 64; value++) table[alphabet.charCodeAt(value)] = value;
  }
  for (const space of " \t\n\f\r") table[space.charCodeAt(0)] = WHITESPACE;
  table["=".charCodeAt(0)] = PADDING;
  return table;
}

export class Base64Decoder implements Stage {
  private readonly next: Stage;
  offset = 0;
  // The group of four characters being read.
  bits = 0;
  sextetCount = 0;
  paddingCount = 0;

  constructor(next: Stage) {
    this.next = next;
  }

  write(chunk: Uint8Array, isLast: boolean): void {
    sextetTable ??= createSextetTable();
    const decoded = new Uint8Array(chunk.length + 3);
    let length = 0;
    let fault: number | undefined;
    const flushGroup = (): void => {
      for (let byte = 1; byte < this.sextetCount; byte++)
        decoded[length++] = this.bits >> (6 * this.sextetCount - 8 * byte);
      this.bits = this.sextetCount = 0;
    };

    for (const character of chunk) {
      fault = this.readSextet(sextetTable[character]);
      if (fault !== undefined) break;
      if (this.sextetCount === 4) flushGroup();
      this.offset++;
    }
    if (isLast) fault ??= this.checkEnd();
    if (isLast && fault === undefined) flushGroup();
    this.next.write(decoded.subarray(0, length), isLast && fault === undefined);
    if (fault !== undefined) throw createFaultError(fault, this.offset);
  }

  private readSextet(value: number): number | undefined {
    if (value === WHITESPACE) return undefined;
    if (value === INVALID) return abi.BASE64_CHARACTER;
    if (value === PADDING)
      return this.sextetCount < 2 || this.sextetCount + ++this.paddingCount > 4 ? abi.BASE64_PADDING : undefined;
    if (this.paddingCount) return abi.BASE64_AFTER_PADDING;
    this.bits = (this.bits << 6) | value;
    this.sextetCount++;
    return undefined;
  }

  private checkEnd(): number | undefined {
    if (this.sextetCount === 1) return abi.BASE64_LENGTH;
    if (this.paddingCount && this.sextetCount + this.paddingCount < 4) return abi.BASE64_PADDING;
    return this.bits % 2 ** (8 - 2 * this.sextetCount) ? abi.BASE64_TRAILING_BITS : undefined;
  }
}
