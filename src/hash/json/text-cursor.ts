import { encodeUtf8 } from "../../core/bytes.ts";

/** A position in text that arrives in chunks, and its offset in the UTF-8 that the text came from. */
export class TextCursor {
  text = "";
  index = 0;
  isLast = false;
  private countedIndex = 0;
  private byteOffset = 0;
  private isAscii = true;

  /** Drops what has been read, and adds a chunk. */
  appendChunk(chunk: string, isLast: boolean): void {
    this.getByteOffset();
    this.text = this.text.slice(this.index) + chunk;
    this.index = this.countedIndex = 0;
    this.isAscii = !/[^\0-\x7f]/.test(this.text);
    this.isLast = isLast;
  }

  get remainingLength(): number {
    return this.text.length - this.index;
  }

  /** Whether the content continues and fewer than `length` bytes remain in the chunk. */
  needsMoreInput(length: number): boolean {
    return !this.isLast && this.remainingLength < length && encodeUtf8(this.text.slice(this.index)).length < length;
  }

  /** Returns the match of a sticky pattern at the cursor, or "". */
  peekMatch(pattern: RegExp): string {
    pattern.lastIndex = this.index;
    return pattern.test(this.text) ? this.text.slice(this.index, pattern.lastIndex) : "";
  }

  consumeMatch(pattern: RegExp): string {
    const match = this.peekMatch(pattern);
    this.index += match.length;
    return match;
  }

  getByteOffset(): number {
    this.byteOffset += this.index - this.countedIndex;
    for (let index = this.countedIndex; index < this.index && !this.isAscii; index++) {
      const codeUnit = this.text.charCodeAt(index);
      // Each half of a surrogate pair counts as two bytes.
      if (codeUnit >= 0x80) this.byteOffset += codeUnit < 0x800 || codeUnit >> 11 === 0xd800 >> 11 ? 1 : 2;
    }
    this.countedIndex = this.index;
    return this.byteOffset;
  }
}
