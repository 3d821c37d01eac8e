// Lists a zip (PKWARE's APPNOTE, section 4.3), and checks that its central directory accounts for every byte.
import { areBytesEqual, decodeUtf8 } from "../../core/bytes.ts";
import { CorruptFileError } from "../../core/read-errors.ts";
import type { Platform, RandomAccessFile } from "../platform.ts";
import { type ContainerEntry, type EntryTableBuilder, ZIP_DEFLATED, ZIP_STORED } from "./entry-table.ts";
import { FileWindow } from "./file-window.ts";
import { hasRecordInMetadata, RECORD_IN_METADATA } from "./metadata.ts";

// Each structure's signature, its fixed length, and the offsets of its fields.
const LOCAL = { signature: 0x04034b50, length: 30, method: 8, nameLength: 26, extraLength: 28 };
const CENTRAL = {
  ...{ signature: 0x02014b50, length: 46, flags: 8, method: 10, crc: 16, storedSize: 20, size: 24 },
  ...{ nameLength: 28, extraLength: 30, commentLength: 32, unixMode: 40, offset: 42 },
};
const END = { signature: 0x06054b50, length: 22, disk: 4, count: 10, size: 12, offset: 16, commentLength: 20 };
const ZIP64_LOCATOR = { signature: 0x07064b50, length: 20 };
const ZIP64_END = { signature: 0x06064b50, length: 56, count: 32, size: 40, offset: 48 };
const ZIP64_EXTRA_ID = 1;
/** A 32-bit field with this value is in the ZIP64 extra field instead. */
const ZIP64_SENTINEL = 0xffffffff;
/** A data descriptor may lack its signature, and has sizes of 4 or 8 bytes. No header says which. */
const DESCRIPTOR_LENGTHS = [24, 20, 16, 12];
const MAX_COMMENT_BYTES = 0xffff;

const FLAG_ENCRYPTED = 1;
const FLAG_DESCRIPTOR = 8;
const SYMBOLIC_LINK_TYPE = 0xa;
const ENCODINGS_BY_METHOD: Record<number, number | undefined> = { 0: ZIP_STORED, 8: ZIP_DEFLATED };
/** Deflate encodes no data in 2 to 7 bytes. */
const MAX_EMPTY_STREAM_BYTES = 7;

/** Bytes 0x80 to 0xFF in code page 437, the encoding of names that are not UTF-8. */
const CP437_HIGH_HALF =
  "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";

function decodeName(bytes: Uint8Array): string {
  const name = decodeUtf8(bytes);
  if (!name.includes("\ufffd")) return name;
  return Array.from(bytes, (byte) => CP437_HIGH_HALF[byte - 0x80] ?? String.fromCharCode(byte)).join("");
}

const createCorruptZipError = (reason: string): CorruptFileError =>
  new CorruptFileError(`the zip is truncated or corrupt: ${reason}`);

interface CentralDirectory {
  start: number;
  end: number;
  entryCount: number;
  /** The length of any data before the zip, by which its offsets are shifted. */
  baseOffset: number;
  isSplit: boolean;
  hasTrailingData: boolean;
}

function findCentralDirectory(window: FileWindow, fileSize: number): CentralDirectory {
  const tailStart = Math.max(0, fileSize - END.length - MAX_COMMENT_BYTES);
  window.readBytes(tailStart, fileSize - tailStart);
  let record = fileSize - END.length;
  while (record >= tailStart && window.readInteger(record, 4) !== END.signature) record--;
  if (record < tailStart) throw createCorruptZipError("it has no end of central directory record");
  const zipEnd = record + END.length + window.readInteger(record + END.commentLength, 2);
  if (zipEnd > fileSize) throw createCorruptZipError("its comment is incomplete");

  const zip64Record = record - ZIP64_LOCATOR.length - ZIP64_END.length;
  const isZip64 =
    zip64Record >= 0 &&
    window.readInteger(record - ZIP64_LOCATOR.length, 4) === ZIP64_LOCATOR.signature &&
    window.readInteger(zip64Record, 4) === ZIP64_END.signature;
  const readField = (field: "count" | "size" | "offset"): number =>
    isZip64
      ? window.readInteger(zip64Record + ZIP64_END[field], 8)
      : window.readInteger(record + END[field], field === "count" ? 2 : 4);
  const end = isZip64 ? zip64Record : record;
  const start = end - readField("size");
  return {
    start,
    end,
    entryCount: readField("count"),
    baseOffset: start - readField("offset"),
    isSplit: ![0, 0xffff].includes(window.readInteger(record + END.disk, 2)),
    // bsdtar pads its output with zeros.
    hasTrailingData: window.readBytes(zipEnd, fileSize - zipEnd).some(Boolean),
  };
}

interface CentralHeader extends ContainerEntry {
  nameBytes: Uint8Array;
  method: number;
  hasDescriptor: boolean;
  length: number;
}

/** The result's `offset` is that of the local header. */
function readCentralHeader(window: FileWindow, start: number): CentralHeader {
  if (window.readInteger(start, 4) !== CENTRAL.signature)
    throw createCorruptZipError(`it has no central directory header at byte ${start}`);
  const [flags, method] = [window.readInteger(start + CENTRAL.flags, 2), window.readInteger(start + CENTRAL.method, 2)];
  const nameLength = window.readInteger(start + CENTRAL.nameLength, 2);
  const extraStart = start + CENTRAL.length + nameLength;
  const extraEnd = extraStart + window.readInteger(start + CENTRAL.extraLength, 2);
  const header: CentralHeader = {
    encoding: ENCODINGS_BY_METHOD[method] ?? `it is compressed with zip method ${method}; extract the zip first`,
    crc: window.readInteger(start + CENTRAL.crc, 4),
    storedSize: window.readInteger(start + CENTRAL.storedSize, 4),
    size: window.readInteger(start + CENTRAL.size, 4),
    offset: window.readInteger(start + CENTRAL.offset, 4),
    method,
    hasDescriptor: (flags & FLAG_DESCRIPTOR) !== 0,
    length: extraEnd + window.readInteger(start + CENTRAL.commentLength, 2) - start,
    nameBytes: window.readBytes(start + CENTRAL.length, nameLength),
  };
  if (window.readInteger(start + CENTRAL.unixMode, 2) >> 12 === SYMBOLIC_LINK_TYPE) header.encoding = "it is a link";
  if (flags & FLAG_ENCRYPTED) header.encoding = "it is encrypted; extract the zip first";
  for (let field = extraStart; field + 4 <= extraEnd; field += 4 + window.readInteger(field + 2, 2)) {
    if (window.readInteger(field, 2) !== ZIP64_EXTRA_ID) continue;
    const names = (["size", "storedSize", "offset"] as const).filter((name) => header[name] === ZIP64_SENTINEL);
    for (const [index, name] of names.entries()) header[name] = window.readInteger(field + 4 + 8 * index, 8);
  }
  if (header.size === 0 && header.storedSize === 0) header.encoding = ZIP_STORED;
  return header;
}

function measureDescriptor(window: FileWindow, start: number): number {
  const isFollowedByHeader = (length: number): boolean => {
    const signature = window.readInteger(start + length, 4);
    return signature === LOCAL.signature || signature === CENTRAL.signature;
  };
  window.readBytes(start, DESCRIPTOR_LENGTHS[0] + 4);
  return DESCRIPTOR_LENGTHS.find(isFollowedByHeader) ?? 0;
}

/** Returns the offset of the first byte that the ranges do not cover, or -1. Both arrays end with the central directory. */
function findUncoveredOffset(rangeStarts: number[], rangeEnds: number[]): number {
  const [starts, ends] = [new Float64Array(rangeStarts).sort(), new Float64Array(rangeEnds).sort()];
  const index = starts.findIndex((start, index) => start !== (ends[index - 1] ?? 0));
  if (starts[index] < ends[index - 1]) throw createCorruptZipError(`its entries overlap at byte ${starts[index]}`);
  return index < 0 ? -1 : (ends[index - 1] ?? 0);
}

/**
 * Adds the entries to `table`, up to any corruption, for which it throws CorruptFileError. Returns a reason if another
 * tool could extract files that are not in the table.
 */
export function listZip(file: RandomAccessFile, table: EntryTableBuilder, platform: Platform): string | undefined {
  const [centralWindow, localWindow] = [new FileWindow(file, platform), new FileWindow(file, platform)];
  const directory = findCentralDirectory(centralWindow, file.size);
  if (directory.isSplit) return "it is one part of a split zip; join the parts with `zip -s 0 FILE --out NEW_FILE`";
  const [starts, ends] = [[directory.start], [directory.end]];
  let ambiguity = directory.hasTrailingData ? "the zip is followed by other data" : undefined;
  if (hasRecordInMetadata(centralWindow, directory.end, file.size)) ambiguity ??= RECORD_IN_METADATA;
  let position = directory.start;
  while (position < directory.end) {
    const header = readCentralHeader(centralWindow, position);
    // Some Windows tools separate directories with backslashes.
    const name = decodeName(header.nameBytes).replaceAll("\\", "/");
    const start = directory.baseOffset + header.offset;
    if (localWindow.readInteger(start, 4) !== LOCAL.signature)
      throw createCorruptZipError(`its entry ${name} has no local header at byte ${start}`);
    const nameLength = localWindow.readInteger(start + LOCAL.nameLength, 2);
    header.offset = start + LOCAL.length + nameLength + localWindow.readInteger(start + LOCAL.extraLength, 2);
    if (
      localWindow.readInteger(start + LOCAL.method, 2) !== header.method ||
      !areBytesEqual(localWindow.readBytes(start + LOCAL.length, nameLength), header.nameBytes)
    )
      ambiguity ??= `the zip's local header and central directory disagree about its entry ${name}`;
    if (
      hasRecordInMetadata(localWindow, start, header.offset) ||
      hasRecordInMetadata(centralWindow, position, position + header.length)
    )
      ambiguity ??= RECORD_IN_METADATA;
    const dataEnd = header.offset + header.storedSize;
    if (dataEnd > directory.start) throw createCorruptZipError(`its entry ${name} overlaps the central directory`);
    starts.push(start);
    ends.push(dataEnd + (header.hasDescriptor ? measureDescriptor(localWindow, dataEnd) : 0));
    // An entry with data is a file, whatever its name and attributes claim.
    if (!name.endsWith("/") || header.size > 0 || header.storedSize > MAX_EMPTY_STREAM_BYTES)
      table.addEntry(name, header);
    position += header.length;
  }
  if (position > directory.end) throw createCorruptZipError("its central directory is longer than its stated size");
  const uncoveredOffset = findUncoveredOffset(starts, ends);
  if (uncoveredOffset >= 0)
    return `the zip has data at byte ${uncoveredOffset} that its central directory does not list, so it may hold other files`;
  // Without ZIP64, some writers let the 16-bit count wrap around or saturate.
  const entryCount = starts.length - 1;
  if (entryCount !== directory.entryCount && entryCount <= 0xffff)
    return `the zip states ${directory.entryCount} entries, and its central directory has ${entryCount}`;
  return ambiguity;
}
