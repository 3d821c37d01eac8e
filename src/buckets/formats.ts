// Identifies compression and container formats by their first bytes.
import { isTarHeader } from "./containers/tar.ts";

/** The number of leading bytes by which a format is detected. */
export const HEAD_SIZE = 1024;

export interface UnsupportedFormat {
  name: string;
  /** A shell command that converts FILE to a format that we read. */
  command?: string | undefined;
}

const EXTRACT_WITH_7ZIP = "7z x FILE";
const UNSUPPORTED_FORMATS: [name: string, magic: RegExp, command?: string][] = [
  ["zstd", /^(?:\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)/, "zstd -dc FILE > NEW_FILE"],
  ["xz", /^\xfd7zXZ\0/, "xz -dc FILE > NEW_FILE"],
  ["lzma", /^\x5d\0\0/, "xz -dc FILE > NEW_FILE"],
  ["lzip", /^LZIP/, "lzip -dc FILE > NEW_FILE"],
  ["bzip2", /^BZh[1-9]/, "bzip2 -dc FILE > NEW_FILE"],
  ["lz4", /^(?:\x04\x22\x4d\x18|\x02\x21\x4c\x18)/, "lz4 -dc FILE > NEW_FILE"],
  ["lzop", /^\x89LZO/, "lzop -dc FILE > NEW_FILE"],
  ["Snappy", /^(?:\xff\x06\0\0sNaPpY|\x82SNAPPY)/],
  ["compress (.Z)", /^\x1f\x9d/, "gzip -dc FILE > NEW_FILE"],
  ["zlib", /^\x78[\x01\x9c\xda]/, "pigz -dc < FILE > NEW_FILE"],
  ["7-Zip", /^7z\xbc\xaf\x27\x1c/, EXTRACT_WITH_7ZIP],
  ["RAR", /^Rar!\x1a\x07/, "unrar x FILE"],
  ["cab", /^MSCF\0/, EXTRACT_WITH_7ZIP],
  ["Parquet", /^PAR1/, `duckdb -c "COPY (FROM read_parquet('FILE')) TO 'NEW_FILE' (FORMAT json)"`],
  ["Avro", /^Obj\x01/],
  ["ORC", /^ORC[\0-\x1f]/],
  ["Arrow", /^ARROW1\0/],
  ["age", /^age-encryption\.org\//, "age -d FILE > NEW_FILE"],
];

/** Decodes the head as Latin-1, so that a regular expression can match its bytes. */
export function decodeHead(head: Uint8Array, length = HEAD_SIZE): string {
  return Reflect.apply(String.fromCharCode, undefined, head.subarray(0, length));
}

export function isGzip(head: Uint8Array): boolean {
  return head[0] === 0x1f && head[1] === 0x8b;
}

export function detectContainerFormat(head: Uint8Array): "tar" | "zip" | undefined {
  if (isTarHeader(head)) return "tar";
  return head[0] === 0x50 && /^PK(?:\x03\x04|\x05\x06|\x07\x08|00PK)/.test(decodeHead(head, 6)) ? "zip" : undefined;
}

/** Detects the binary formats that may hold records, and that we do not decode. */
export function detectUnsupportedFormat(head: Uint8Array): UnsupportedFormat | undefined {
  const text = decodeHead(head, 32);
  const [name, , command] = UNSUPPORTED_FORMATS.find(([, magic]) => magic.test(text)) ?? [];
  return name === undefined ? undefined : { name, command };
}
