// The listing of a tar or a zip, in typed arrays that threads can share: 60 bytes for each entry, plus its key.
import { decodeUtf8, encodeUtf8Into } from "../../core/bytes.ts";
import type { Platform } from "../platform.ts";

/** How an entry's bytes are encoded. */
export const TAR_FILE = 0;
export const ZIP_STORED = 1;
export const ZIP_DEFLATED = 2;

export interface ContainerEntry {
  /** One of the constants above, or the reason why the entry cannot be read. */
  encoding: number | string;
  /** The position of the entry's data in the container. */
  offset: number;
  storedSize: number;
  size: number;
  crc: number;
}

export interface EntryTableData {
  keyBytes: Uint8Array;
  rows: Float64Array;
  /** The row indexes in key order. Rows are in the container's order. */
  order: Uint32Array;
  /** A negative encoding is the complement of an index into this. */
  problems: string[];
}

// The columns of a row.
const KEY_START = 0;
const KEY_END = 1;
const ENCODING = 2;
const OFFSET = 3;
const STORED_SIZE = 4;
const SIZE = 5;
const CRC = 6;
const COLUMN_COUNT = 7;

/** In UTF-16 code units. A longer name is truncated, since no file system accepts one. */
const MAX_KEY_LENGTH = 8192;
const MAX_KEY_BYTES = 3 * MAX_KEY_LENGTH + 32;
const MAX_LINK_DEPTH = 8;

/** Removes the leading `./` or `/` that some tools write. The result is never used as a file system path. */
export function normalizeEntryName(name: string): string {
  return name.replace(/^(?:\.?\/)+/, "");
}

/** Looks entries up by their position in key order. */
export class EntryTable {
  readonly data: EntryTableData;
  private readonly searchKey = new Uint8Array(MAX_KEY_BYTES);
  private searchKeyLength = 0;

  constructor(data: EntryTableData) {
    this.data = data;
  }

  get length(): number {
    return this.data.order.length;
  }

  getKey(position: number): string {
    const { keyBytes, rows, order } = this.data;
    const base = COLUMN_COUNT * order[position];
    return decodeUtf8(keyBytes.subarray(rows[base + KEY_START], rows[base + KEY_END]));
  }

  getEntry(position: number): ContainerEntry {
    const { rows, order, problems } = this.data;
    const base = COLUMN_COUNT * order[position];
    const encoding = rows[base + ENCODING];
    return {
      encoding: encoding < 0 ? problems[~encoding] : encoding,
      offset: rows[base + OFFSET],
      storedSize: rows[base + STORED_SIZE],
      size: rows[base + SIZE],
      crc: rows[base + CRC],
    };
  }

  /** Counts the entries with a smaller key, and those with this key whose row index is below `rowLimit`. */
  countKeysBefore(key: string, rowLimit = 0): number {
    const { order } = this.data;
    this.searchKeyLength = encodeUtf8Into(key, this.searchKey).written;
    let [low, high] = [0, order.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.compareToSearchKey(middle) || order[middle] - rowLimit) < 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** Returns the position of the last entry with this key whose row index is below `rowLimit`, or -1. */
  findPosition(key: string, rowLimit = this.length): number {
    const position = this.countKeysBefore(key, rowLimit) - 1;
    return position >= 0 && this.compareToSearchKey(position) === 0 ? position : -1;
  }

  hasKeyAt(position: number, key: string): boolean {
    this.searchKeyLength = encodeUtf8Into(key, this.searchKey).written;
    return position < this.length && this.compareToSearchKey(position) === 0;
  }

  private compareToSearchKey(position: number): number {
    return this.compareKey(this.data.order[position], this.searchKey, 0, this.searchKeyLength);
  }

  protected compareKey(row: number, other: Uint8Array, otherStart: number, otherEnd: number): number {
    const { keyBytes, rows } = this.data;
    const start = rows[COLUMN_COUNT * row + KEY_START] >>> 0;
    const length = (rows[COLUMN_COUNT * row + KEY_END] >>> 0) - start;
    const commonLength = Math.min(length, otherEnd - otherStart);
    for (let index = 0; index < commonLength; index++) {
      const difference = keyBytes[start + index] - other[otherStart + index];
      if (difference !== 0) return difference;
    }
    return length - (otherEnd - otherStart);
  }
}

export class EntryTableBuilder extends EntryTable {
  private readonly Memory: Platform["Memory"];
  private readonly links = new Map<number, { target: string; isHard: boolean }>();
  private rowCount = 0;
  private keyByteCount = 0;

  constructor(Memory: Platform["Memory"]) {
    super({ keyBytes: new Uint8Array(), rows: new Float64Array(), order: new Uint32Array(), problems: [] });
    this.Memory = Memory;
  }

  addEntry(name: string, { encoding, offset, storedSize, size, crc }: ContainerEntry): void {
    const { data } = this;
    const base = COLUMN_COUNT * this.rowCount;
    if (base === data.rows.length) data.rows = new Float64Array(this.growMemory(data.rows, 8 * COLUMN_COUNT));
    if (typeof encoding === "string" && !data.problems.includes(encoding)) data.problems.push(encoding);
    data.rows[base + ENCODING] = typeof encoding === "string" ? ~data.problems.indexOf(encoding) : encoding;
    data.rows[base + OFFSET] = offset;
    data.rows[base + STORED_SIZE] = storedSize;
    data.rows[base + SIZE] = size;
    data.rows[base + CRC] = crc;
    this.setKey(this.rowCount++, normalizeEntryName(name).slice(0, MAX_KEY_LENGTH));
  }

  /** As when the tar is extracted, a hard link refers to the last entry before it, and a symbolic one to the last of all. */
  addLink(name: string, target: string | undefined, isHard: boolean): void {
    if (target !== undefined) this.links.set(this.rowCount, { target: normalizeEntryName(target), isHard });
    this.addEntry(name, { encoding: "it is a link to no file of the tar", offset: 0, storedSize: 0, size: 0, crc: 0 });
  }

  build(): EntryTableData {
    this.data.order = new Uint32Array(new this.Memory(4 * this.rowCount));
    this.sortRows();
    this.resolveLinks();
    if (this.renameDuplicates()) this.sortRows();
    return this.data;
  }

  private growMemory({ buffer }: Uint8Array | Float64Array, extraBytes: number): ArrayBufferLike {
    const grown = new Uint8Array(new this.Memory(2 * buffer.byteLength + extraBytes));
    grown.set(new Uint8Array(buffer));
    return grown.buffer;
  }

  private setKey(row: number, key: string): void {
    const { data } = this;
    if (this.keyByteCount + 3 * key.length > data.keyBytes.length)
      data.keyBytes = new Uint8Array(this.growMemory(data.keyBytes, 3 * key.length));
    data.rows[COLUMN_COUNT * row + KEY_START] = this.keyByteCount;
    this.keyByteCount += encodeUtf8Into(key, data.keyBytes.subarray(this.keyByteCount)).written;
    data.rows[COLUMN_COUNT * row + KEY_END] = this.keyByteCount;
  }

  private compareRows(row: number, other: number): number {
    const { keyBytes, rows } = this.data;
    const base = COLUMN_COUNT * other;
    return this.compareKey(row, keyBytes, rows[base + KEY_START] >>> 0, rows[base + KEY_END] >>> 0);
  }

  /** An array's sort is stable, and takes linear time on a listing that is already in order. */
  private sortRows(): void {
    const rowIndexes = Array.from({ length: this.rowCount }, (_, row) => row);
    this.data.order.set(rowIndexes.sort((row, other) => this.compareRows(row, other)));
  }

  private resolveLinks(): void {
    const { rows, order } = this.data;
    for (const linkRow of this.links.keys()) {
      let row = linkRow;
      for (let depth = 0, link = this.links.get(row); link && depth < MAX_LINK_DEPTH; depth++) {
        const position = this.findPosition(link.target, link.isHard ? row : undefined);
        if (position < 0) break;
        row = order[position];
        link = this.links.get(row);
      }
      rows.copyWithin(COLUMN_COUNT * linkRow + ENCODING, COLUMN_COUNT * row + ENCODING, COLUMN_COUNT * (row + 1));
    }
  }

  /**
   * Of the entries with one name, the last keeps it. The others are evidence too, so each gets a key `./~N/NAME`, which
   * no normalized name can equal. Returns whether there were any.
   */
  private renameDuplicates(): boolean {
    const { order } = this.data;
    let duplicateCount = 0;
    for (let position = 0; position + 1 < order.length; position++)
      if (this.compareRows(order[position], order[position + 1]) === 0)
        this.setKey(order[position], `./~${++duplicateCount}/${this.getKey(position)}`);
    return duplicateCount > 0;
  }
}
