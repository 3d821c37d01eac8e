// Compact storage for per-record and per-file data. A million JS objects would take several times the memory.

import type { Platform } from "../buckets/platform.ts";
import { decodeUtf8, encodeUtf8Into } from "../core/bytes.ts";
import type { Digest } from "../core/digest.ts";

const PAGE_BITS = 14;
const PAGE_MASK = (1 << PAGE_BITS) - 1;

/** The row index that stands for no row. */
export const NONE = -1;

type Page = Int32Array | Float64Array;
export type ColumnPages = (Page | undefined)[];

/** A sparse list of numbers, in pages, so that growing copies nothing. A row that was never set has `defaultValue`. */
export class Column {
  /** With the same `pages`, another thread can read the column. */
  readonly pages: ColumnPages;
  private readonly createPage: () => Page;
  private readonly defaultValue: number;

  constructor(
    ArrayType: { new (buffer: ArrayBufferLike): Page; BYTES_PER_ELEMENT: number },
    defaultValue = NONE,
    Memory: Platform["Memory"] = ArrayBuffer,
    // V8 represents an empty array differently, and would discard the optimised code at each column's first use.
    pages: ColumnPages = [undefined],
  ) {
    this.pages = pages;
    this.createPage = () => new ArrayType(new Memory(ArrayType.BYTES_PER_ELEMENT << PAGE_BITS)).fill(defaultValue);
    this.defaultValue = defaultValue;
  }

  get(row: number): number {
    const page = this.findPage(row);
    return page === undefined ? this.defaultValue : page[row & PAGE_MASK];
  }

  set(row: number, value: number): void {
    this.getPage(row)[row & PAGE_MASK] = value;
  }

  getPage(row: number): Page {
    return this.findPage(row) ?? this.addPage(row >> PAGE_BITS);
  }

  private findPage(row: number): Page | undefined {
    const index = row >>> PAGE_BITS;
    return index < this.pages.length ? this.pages[index] : undefined;
  }

  private addPage(index: number): Page {
    this.pages[index] = this.createPage();
    return this.pages[index];
  }
}

const MAX_ASCII = 0x7f;
const MAX_TEXT_PAGE_BYTES = 256 * 1024;

export interface StringColumnData {
  length: number;
  textPages: Uint8Array[];
  /** For each string: its page, and its end offset there. */
  extentPages: ColumnPages;
}

/** An append-only list of well-formed strings, as UTF-8 outside the JS heap, where they would take twice the memory. */
export class StringColumn {
  /** With the same `data`, another thread can read the column. */
  readonly data: StringColumnData;
  private readonly Memory: Platform["Memory"];
  private readonly extents: Column;
  private page: Uint8Array = new Uint8Array(0);
  private pageOffset = 0;

  constructor(
    Memory: Platform["Memory"] = ArrayBuffer,
    data: StringColumnData = { length: 0, textPages: [], extentPages: [undefined] },
  ) {
    this.data = data;
    this.Memory = Memory;
    this.extents = new Column(Int32Array, 0, Memory, data.extentPages);
  }

  get length(): number {
    return this.data.length;
  }

  /** Returns the new row. */
  append(text: string): number {
    const { data, extents } = this;
    const maxBytes = 3 * text.length;
    if (this.pageOffset + maxBytes >= this.page.length) {
      this.page = new Uint8Array(
        new this.Memory(Math.max(Math.min(2 * this.page.length, MAX_TEXT_PAGE_BYTES), maxBytes)),
      );
      this.pageOffset = 0;
      data.textPages.push(this.page);
    }
    const { page, pageOffset: start } = this;
    // For a short ASCII id, this loop is faster than a call to the host's encoder.
    let byteCount = 0;
    for (; byteCount < text.length && text.charCodeAt(byteCount) <= MAX_ASCII; byteCount++)
      page[start + byteCount] = text.charCodeAt(byteCount);
    if (byteCount < text.length) byteCount = encodeUtf8Into(text, page.subarray(start)).written;
    this.pageOffset += byteCount;
    extents.set(2 * data.length, data.textPages.length - 1);
    extents.set(2 * data.length + 1, this.pageOffset);
    return data.length++;
  }

  get(row: number): string {
    const { extents } = this;
    const pageIndex = extents.get(2 * row);
    const start = row > 0 && extents.get(2 * row - 2) === pageIndex ? extents.get(2 * row - 1) : 0;
    return decodeUtf8(this.data.textPages[pageIndex].subarray(start, extents.get(2 * row + 1)));
  }
}

/** Hash tables start from a random seed, so that no archive can be made to collide in them. */
export function createRandomSeed(): number {
  return (Math.random() * 2 ** 32) | 0;
}

function mixHash(hash: number, word: number): number {
  // The multiplier is 2³² over the golden ratio.
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

export function computeStringHash(text: string, seed: number): number {
  let hash = seed;
  // Strings from other threads have many internal representations, which would make `text.charCodeAt` megamorphic.
  for (let index = 0, { length } = text; index < length; index++)
    hash = mixHash(hash, String.prototype.charCodeAt.call(text, index));
  return hash;
}

export interface RowIndexData {
  seed: number;
  /** Pairs of a hash and a row plus one. */
  slots: Int32Array;
}

/**
 * An open-addressing hash table from a key's hash to a row. Unlike a Map it stores no keys, has no limit of 16 million
 * entries, and stays fast for keys of over 16,383 characters, which V8 hashes by their length alone.
 */
export class RowIndex {
  /** With the same `data`, another thread can search the index. */
  readonly data: RowIndexData;
  readonly seed: number;
  private readonly Memory: Platform["Memory"];
  private count = 0;

  constructor(
    Memory: Platform["Memory"] = ArrayBuffer,
    data = { seed: createRandomSeed(), slots: new Int32Array(64) } as RowIndexData,
  ) {
    this.data = data;
    this.seed = data.seed;
    this.Memory = Memory;
  }

  /** Returns the row with this hash that `isMatch` accepts. If there is none, inserts `rowToAdd`, if given, and returns NONE. */
  find(hash: number, isMatch: (row: number) => boolean, rowToAdd = NONE): number {
    const { slots } = this.data;
    let slot = (hash << 1) & (slots.length - 1);
    for (; slots[slot + 1] !== 0; slot = (slot + 2) & (slots.length - 1)) {
      if (slots[slot] === hash && isMatch(slots[slot + 1] - 1)) return slots[slot + 1] - 1;
    }
    if (rowToAdd === NONE) return NONE;
    slots[slot] = hash;
    slots[slot + 1] = rowToAdd + 1;
    if (++this.count * 3 > slots.length) this.grow();
    return NONE;
  }

  private grow(): void {
    const previousSlots = this.data.slots;
    const slots = new Int32Array(new this.Memory(2 * previousSlots.byteLength));
    for (let from = 0; from < previousSlots.length; from += 2) {
      if (previousSlots[from + 1] === 0) continue;
      let slot = (previousSlots[from] << 1) & (slots.length - 1);
      while (slots[slot + 1] !== 0) slot = (slot + 2) & (slots.length - 1);
      slots[slot] = previousSlots[from];
      slots[slot + 1] = previousSlots[from + 1];
    }
    this.data.slots = slots;
  }
}

const DIGEST_WORDS = 8;
const HEX_LENGTH = 64;
const HEX_DIGITS = "0123456789abcdef";

/** Four hex digits as their values, a byte each. The low four bits of "a" are 1, and only letters have the bit 0x40. */
function decodeHexDigits(digits: number): number {
  return (digits & 0x0f0f0f0f) + 9 * ((digits >> 6) & 0x01010101);
}

/** Assigns consecutive indexes to distinct SHA-256 digests. */
export class DigestInterner {
  private size = 0;
  /** A word has four hex digits in the low halves of its bytes, and the next four in the high halves. */
  private readonly words = new Column(Int32Array);
  private readonly index = new RowIndex();
  private readonly searchKey = new Int32Array(DIGEST_WORDS);
  private readonly text = new Uint8Array(2 * HEX_LENGTH);
  private readonly digits = new DataView(this.text.buffer);
  private readonly matchesSearchKey = (row: number): boolean => {
    for (let word = 0; word < DIGEST_WORDS; word++)
      if (this.words.get(DIGEST_WORDS * row + word) !== this.searchKey[word]) return false;
    return true;
  };

  /** `digest` is 64 lower-case hex digits, with or without `sha256:`. */
  intern(digest: string): number {
    const { searchKey, digits } = this;
    const start = encodeUtf8Into(digest, this.text).written - HEX_LENGTH;
    let hash = this.index.seed;
    for (let word = 0, offset = start; word < DIGEST_WORDS; word++, offset += 8) {
      searchKey[word] =
        decodeHexDigits(digits.getInt32(offset, true)) | (decodeHexDigits(digits.getInt32(offset + 4, true)) << 4);
      hash = mixHash(hash, searchKey[word]);
    }
    const row = this.index.find(hash, this.matchesSearchKey, this.size);
    if (row !== NONE) return row;
    this.words.getPage(DIGEST_WORDS * this.size).set(searchKey, (DIGEST_WORDS * this.size) & PAGE_MASK);
    return this.size++;
  }

  get(row: number): Digest {
    for (let index = 0; index < HEX_LENGTH; index++) {
      const value = (this.words.get(DIGEST_WORDS * row + (index >> 3)) >> (8 * (index & 3) + (index & 4))) & 15;
      this.text[index] = HEX_DIGITS.charCodeAt(value);
    }
    return `sha256:${decodeUtf8(this.text.subarray(0, HEX_LENGTH))}`;
  }
}
