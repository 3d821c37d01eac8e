// Lists a tar: POSIX ustar and pax, GNU's extensions, and the v7 format.
import { decodeUtf8 } from "../../core/bytes.ts";
import { SPACE } from "../../core/characters.ts";
import { CorruptFileError } from "../../core/read-errors.ts";
import type { Platform, RandomAccessFile } from "../platform.ts";
import { type EntryTableBuilder, TAR_FILE } from "./entry-table.ts";
import { FileWindow } from "./file-window.ts";
import { hasRecordInMetadata, RECORD_IN_METADATA } from "./metadata.ts";

const BLOCK_SIZE = 512;
/** A tar ends with two zero blocks. Without them, one that is truncated between entries would look complete. */
const END_MARKER_BYTES = 2 * BLOCK_SIZE;
const MAX_EXTENDED_HEADER_BYTES = 16 * 1024 * 1024;

type Field = readonly [start: number, end: number];
const NAME: Field = [0, 100];
const SIZE: Field = [124, 136];
const CHECKSUM: Field = [148, 156];
const TYPE_FLAG = 156;
const LINK_NAME: Field = [157, 257];
const MAGIC: Field = [257, 263];
const PREFIX: Field = [345, 500];
/** In an old GNU sparse header, and in each block that extends it: whether another block follows. */
const IS_EXTENDED = { header: 482, extension: 504 };

// Sets of type flags. A GNU directory dump ("D") has data, so it is accounted for like a file.
const FILE_TYPES = "\x0007D";
const TYPES_WITHOUT_DATA = "123456";
const EXTENDED_HEADER_TYPES = "xXgLK";

function readText(bytes: Uint8Array, [start, end]: Field): string {
  const terminator = bytes.indexOf(0, start);
  return decodeUtf8(bytes.subarray(start, terminator < 0 ? end : Math.min(terminator, end)));
}

/** Reads an octal field, or GNU's base-256 form. Returns NaN if it is neither. */
function readNumber(header: Uint8Array, [start, end]: Field): number {
  if (header[start] === 0x80) return header.subarray(start + 1, end).reduce((value, byte) => 256 * value + byte, 0);
  let [index, value] = [start, 0];
  const skipPadding = (): void => {
    while (index < end && (header[index] === SPACE || header[index] === 0)) index++;
  };
  skipPadding();
  for (; index < end && header[index] >> 3 === 0x30 >> 3; index++) value = 8 * value + (header[index] & 7);
  skipPadding();
  return index === end ? value : Number.NaN;
}

/** Tests the checksum, since v7 headers and volume labels have no magic number. */
export function isTarHeader(header: Uint8Array): boolean {
  const expected = header.length >= BLOCK_SIZE && readNumber(header, CHECKSUM);
  if (!expected) return false;
  let [sum, highByteCount] = [0, 0];
  for (let index = 0; index < BLOCK_SIZE; index++) {
    const byte = index >= CHECKSUM[0] && index < CHECKSUM[1] ? SPACE : header[index];
    sum += byte;
    highByteCount += byte >> 7;
  }
  // Some old writers summed signed bytes.
  return expected === sum || expected === sum - 256 * highByteCount;
}

/** Parses records of the form "LENGTH KEY=VALUE\n". */
function parsePaxRecords(data: Uint8Array, offset: number): Map<string, string> {
  const records = new Map<string, string>();
  for (let start = 0; start < data.length && data[start] !== 0; ) {
    const end = start + Number.parseInt(decodeUtf8(data.subarray(start, start + 12)), 10);
    const record = end > start && end <= data.length && decodeUtf8(data.subarray(start, end));
    const match = record && /^\d+ ([^=]*)=(.*)\n$/s.exec(record);
    if (!match || (match[1] === "size" && !/^\d+$/.test(match[2])))
      throw new CorruptFileError(`the tar has a malformed pax header at byte ${offset}`);
    records.set(match[1], match[2]);
    start = end;
  }
  return records;
}

function readEntryName(header: Uint8Array): string {
  const prefix = header[PREFIX[0]] !== 0 && readText(header, MAGIC) === "ustar" && readText(header, PREFIX);
  return prefix ? `${prefix}/${readText(header, NAME)}` : readText(header, NAME);
}

/** Returns undefined for an absolute `target`, which leads out of the extracted files. */
function resolveSymbolicLink(name: string, target: string): string | undefined {
  if (target.startsWith("/")) return undefined;
  const segments = name.split("/").slice(0, -1);
  for (const segment of target.split("/")) {
    if (segment === ".." && segments.length > 0) segments.pop();
    else if (segment !== ".") segments.push(segment);
  }
  return segments.join("/");
}

const padToBlocks = (size: number): number => BLOCK_SIZE * Math.ceil(size / BLOCK_SIZE);

/** What extended headers say about the entry after them. */
interface Overrides {
  pax?: Map<string, string>;
  name?: string;
  linkName?: string;
}

/**
 * Adds the entries to `table`, up to any corruption, for which it throws CorruptFileError. Returns a reason if another
 * tool could extract files that are not in the table.
 */
export function listTar(file: RandomAccessFile, table: EntryTableBuilder, platform: Platform): string | undefined {
  const window = new FileWindow(file, platform);
  const readBlock = (offset: number): Uint8Array =>
    window.readBytes(offset, Math.min(BLOCK_SIZE, Math.max(file.size - offset, 0)));
  let ambiguity: string | undefined;
  let overrides: Overrides = {};

  function readExtendedHeader(type: string, offset: number, size: number): void {
    if (size > MAX_EXTENDED_HEADER_BYTES)
      throw new CorruptFileError(`the tar's extended header at byte ${offset} has ${size} bytes, over the limit`);
    if (hasRecordInMetadata(window, offset, offset + size)) ambiguity ??= RECORD_IN_METADATA;
    const data = window.readBytes(offset, size);
    if (type === "L" || type === "K") overrides[type === "L" ? "name" : "linkName"] = readText(data, [0, size]);
    else if (type !== "g") overrides.pax = parsePaxRecords(data, offset);
    else if ([...parsePaxRecords(data, offset).keys()].some((key) => /^(?:path|linkpath|size|GNU\.sparse)/.test(key)))
      ambiguity ??= "a global header of the tar overrides the names or sizes of its entries";
  }

  /** Returns the offset of the next header. */
  function readEntry(header: Uint8Array, type: string, dataOffset: number, headerSize: number): number {
    const { pax } = overrides;
    const name = pax?.get("GNU.sparse.name") ?? pax?.get("path") ?? overrides.name ?? readEntryName(header);
    const size = Number(pax?.get("size") ?? headerSize);
    const isDirectory = type === "5" || (type !== "D" && FILE_TYPES.includes(type) && name.endsWith("/"));
    let offset = dataOffset;
    for (let isExtended = type === "S" && header[IS_EXTENDED.header]; isExtended; offset += BLOCK_SIZE)
      isExtended = readBlock(offset)[IS_EXTENDED.extension];
    const hasData = !isDirectory && !TYPES_WITHOUT_DATA.includes(type) && type !== "V";
    if (hasData && offset + size > file.size) throw new CorruptFileError(`the tar is truncated in its entry ${name}`);

    if (type === "1" || type === "2") {
      const target = pax?.get("linkpath") ?? overrides.linkName ?? readText(header, LINK_NAME);
      table.addLink(name, type === "1" ? target : resolveSymbolicLink(name, target), type === "1");
    } else if (!isDirectory && type !== "V") {
      const isSparse = pax !== undefined && [...pax.keys()].some((key) => key.startsWith("GNU.sparse."));
      const isFile = FILE_TYPES.includes(type) && !isSparse;
      const encoding = isFile ? TAR_FILE : "it is a sparse file or a special tar entry; extract the tar first";
      table.addEntry(name, { encoding, offset, storedSize: size, size, crc: 0 });
    }
    if (hasData || size === 0) return offset + padToBlocks(size);
    // Some tools skip these bytes, and others extract the entries in them.
    ambiguity ??= `the tar's link or directory ${name} has a size of ${size} bytes, so tools disagree on what follows it`;
    return isTarHeader(readBlock(offset)) ? offset : offset + padToBlocks(size);
  }

  // Reading continues past an end marker, since tars may be concatenated.
  let zeroByteCount = 0;
  for (let offset = 0; offset < file.size; ) {
    const header = readBlock(offset);
    const size = readNumber(header, SIZE);
    if (isTarHeader(header) && size >= 0) {
      const type = String.fromCharCode(header[TYPE_FLAG]);
      zeroByteCount = 0;
      if (EXTENDED_HEADER_TYPES.includes(type)) {
        readExtendedHeader(type, offset + BLOCK_SIZE, size);
        offset += BLOCK_SIZE + padToBlocks(size);
      } else {
        offset = readEntry(header, type, offset + BLOCK_SIZE, size);
        overrides = {};
      }
    } else if (!header.some(Boolean)) {
      zeroByteCount += header.length;
      offset += BLOCK_SIZE;
    } else if (ambiguity || zeroByteCount >= END_MARKER_BYTES)
      return ambiguity ?? `the tar is followed by other data, from byte ${offset}`;
    else throw new CorruptFileError(`the tar is truncated or corrupt: it has no valid header at byte ${offset}`);
  }
  if (zeroByteCount < END_MARKER_BYTES && !ambiguity)
    throw new CorruptFileError("the tar is truncated: it has no end marker");
  return ambiguity;
}
