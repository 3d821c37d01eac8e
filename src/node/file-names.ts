// File names that are not UTF-8, represented as strings: private-use characters stand for their bytes 80 to FF.
import { isUtf8 } from "node:buffer";
import { existsSync } from "node:fs";

export const RAW_BYTE_BASE = 0xf700;
export const RAW_BYTE = /([\uf780-\uf7ff])/;

export const hasRawBytes = (name: string): boolean => RAW_BYTE.test(name);

/** The name that `toFileSystemPath` turns back into these bytes, which are given as one character each. */
export function decodeFileName(latin1: string): string {
  if (!/[\x80-\xff]/.test(latin1)) return latin1;
  const bytes = Buffer.from(latin1, "latin1");
  const text = isUtf8(bytes) ? bytes.toString() : undefined;
  return text && !hasRawBytes(text)
    ? text
    : latin1.replace(/[\x80-\xff]/g, (byte) => String.fromCharCode(RAW_BYTE_BASE + byte.charCodeAt(0)));
}

/** The name for a path that a user gave, which is never raw bytes, even if it has the characters that stand for them. */
export function escapeFileName(path: string): string {
  return hasRawBytes(path) ? decodeFileName(Buffer.from(path).toString("latin1")) : path;
}

/** A name as the file system takes it. If no file has its raw bytes, the characters are meant as they are. */
export function toFileSystemPath(name: string): string | Buffer {
  if (!hasRawBytes(name)) return name;
  const parts = name.split(RAW_BYTE);
  const bytes = Buffer.concat(
    parts.map((part, index) => (index % 2 ? Buffer.of(part.charCodeAt(0) - RAW_BYTE_BASE) : Buffer.from(part))),
  );
  return !existsSync(bytes) && existsSync(name) ? name : bytes;
}
