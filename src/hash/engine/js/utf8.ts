// Decodes UTF-8, and throws on ill-formed sequences (the Unicode Standard, table 3-7).
import { BAD_UTF8, UTF16_INPUT } from "../../../core/abi.ts";
import { concatBytes, decodeUtf8, EMPTY_BYTES } from "../../../core/bytes.ts";
import type { Stage } from "../../../core/stage.ts";

export interface TextStage extends Stage<string> {
  /** Throws for a fault just after the text written so far. */
  throwFaultAt(fault: number, offset: number): never;
}

function getSequenceLength(lead: number): number {
  return lead < 0xc0 ? 1 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

function isContinuation(byte: number): boolean {
  return byte >= 0x80 && byte <= 0xbf;
}

function isValidAt(bytes: Uint8Array, offset: number): boolean {
  const lead = bytes[offset];
  if (lead < 0xc2 || lead > 0xf4) return lead < 0x80;
  const minSecond = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
  const maxSecond = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
  const isSecondValid = bytes[offset + 1] >= minSecond && bytes[offset + 1] <= maxSecond;
  return (
    isSecondValid &&
    (lead < 0xe0 || isContinuation(bytes[offset + 2])) &&
    (lead < 0xf0 || isContinuation(bytes[offset + 3]))
  );
}

/** Returns the start of a truncated final sequence, or `bytes.length` if there is none. */
function findIncompleteSequence(bytes: Uint8Array): number {
  const lead = bytes.findLastIndex((byte) => !isContinuation(byte));
  return lead >= 0 && lead + getSequenceLength(bytes[lead]) > bytes.length ? lead : bytes.length;
}

export function hasUtf16Bom([first, second]: Uint8Array): boolean {
  return (first === 0xff && second === 0xfe) || (first === 0xfe && second === 0xff);
}

export class Utf8Decoder implements Stage {
  private readonly next: TextStage;
  /** The incomplete sequence that ended the last chunk, and its offset. */
  carry = EMPTY_BYTES;
  offset = 0;

  constructor(next: TextStage) {
    this.next = next;
  }

  write(chunk: Uint8Array, isLast: boolean): void {
    const bytes = this.carry.length ? concatBytes([this.carry, chunk]) : chunk;
    const complete = bytes.subarray(0, isLast ? bytes.length : findIncompleteSequence(bytes));
    this.carry = new Uint8Array(bytes.subarray(complete.length));
    let validLength = 0;
    while (validLength < complete.length && isValidAt(complete, validLength))
      validLength += getSequenceLength(complete[validLength]);
    this.next.write(decodeUtf8(complete.subarray(0, validLength)), isLast && validLength === complete.length);
    this.offset += validLength;
    if (validLength < complete.length)
      this.next.throwFaultAt(!this.offset && hasUtf16Bom(bytes) ? UTF16_INPUT : BAD_UTF8, this.offset);
  }
}
