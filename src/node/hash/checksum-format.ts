// Checksum lists: the lines that `hash` prints, and those that `hash --check` reads.
//
// As in sha256sum, a line that starts with a backslash has escapes in its name. In any other line the name is literal.
import { isAscii, isUtf8 } from "node:buffer";
import { OPEN_OBJECT } from "../../core/characters.ts";
import type { Digest } from "../../core/digest.ts";
import { escapeControls } from "../../core/display.ts";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { parseJson } from "../../hash/canonical.ts";
import { isObject } from "../../hash/json/values.ts";
import { type HashingProfile, parseProfile } from "../../hash/profile/schema.ts";
import { decodeFileName, hasRawBytes, RAW_BYTE, RAW_BYTE_BASE } from "../file-names.ts";

export interface ChecksumEntry {
  name: string;
  digest: Digest;
  /** Only the lines of `hash --json` have one. */
  profile?: HashingProfile;
}

const RAW_BYTES = new RegExp(RAW_BYTE, "g");
const ESCAPES: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r" };

/** The name is escaped if it has a control character, or is not UTF-8. */
export function formatLineWithName(prefix: string, name: string, suffix: string): string {
  const isPlain = !/[^ -~]/.test(name) || (escapeControls(name) === name && !hasRawBytes(name));
  if (isPlain) return `${prefix}${name}${suffix}\n`;
  const escaped = escapeControls(name.replace(/[\\\n\r]/g, (character) => ESCAPES[character]));
  const escapeRawByte = (raw: string): string => `\\x${(raw.charCodeAt(0) - RAW_BYTE_BASE).toString(16)}`;
  return `\\${prefix}${escaped.replace(RAW_BYTES, escapeRawByte)}${suffix}\n`;
}

const STATUS_LABELS = { ok: "OK", differs: "FAILED", unreadable: "FAILED open or read" };
export type CheckStatus = keyof typeof STATUS_LABELS;

export function formatCheckLine(name: string, status: CheckStatus): string {
  return formatLineWithName("", name, `: ${STATUS_LABELS[status]}`);
}

function unescapeName(name: string): string {
  return name.replace(/\\(?:x[89a-f][\da-f]|u[\da-f]{4}|.|$)/gs, (sequence) => {
    if (sequence.length > 2) {
      return String.fromCharCode((sequence[1] === "x" ? RAW_BYTE_BASE : 0) + Number.parseInt(sequence.slice(2), 16));
    }
    const character = Object.keys(ESCAPES).find((key) => ESCAPES[key] === sequence);
    if (character === undefined) throw createInvalidArgumentError(`the name has the unknown escape ${sequence}`);
    return character;
  });
}

/** `line` has a character for each byte. */
function decodeLine(line: string): string {
  if (!/[\x80-\xff]/.test(line)) return line;
  // Concatenated lists can have a byte order mark on any line.
  const bytes = Buffer.from(line.replace(/^\xef\xbb\xbf/, ""), "latin1");
  // In our JSON, the characters that stand for bytes are written as they are.
  return bytes[0] === OPEN_OBJECT && isUtf8(bytes) ? bytes.toString() : decodeFileName(bytes.toString("latin1"));
}

export function splitChecksumLines(list: Buffer): string[] {
  if (/^(?:fffe|feff)/.test(list.toString("hex", 0, 2)))
    throw createInvalidArgumentError("the list is UTF-16, and must be saved as UTF-8");
  const lines = list.toString("latin1").split(/\r\n?|\n/);
  return isAscii(list) ? lines : lines.map(decodeLine);
}

/** Ours, and sha256sum's usual form: the digest, then the name. */
const GNU_FORMAT = /^(?:sha256:)?([\da-f]{64})(?: [ *]|[ \t])(.+)$/is;
/** That of `sha256sum --tag`, BSD and OpenSSL: the name, then the digest. */
const BSD_FORMAT = /^SHA(?:2-|-)?256 ?\((.+)\) ?= ?([\da-f]{64})\s*$/is;

function parseJsonLine(line: string): ChecksumEntry {
  const value = parseJson(line);
  const { source, digest, profile } = isObject(value) ? value : {};
  if (typeof source !== "string" || typeof digest !== "string" || !/^sha256:[\da-f]{64}$/i.test(digest)) {
    throw createInvalidArgumentError(
      "a JSON line needs a source, a digest and a profile, as `hash --json` prints them",
    );
  }
  return { name: source, digest: digest.toLowerCase() as Digest, profile: parseProfile(profile) };
}

/** Returns undefined for a blank line or a comment, and throws for any other line that is not a checksum. */
export function parseChecksumLine(line: string): ChecksumEntry | undefined {
  const text = line.trimStart();
  if (text === "" || text.startsWith("#")) return undefined;
  if (text.startsWith("{")) return parseJsonLine(text);
  const hasEscapes = text.startsWith("\\");
  const checksum = hasEscapes ? text.slice(1) : text;
  const gnuMatch = GNU_FORMAT.exec(checksum);
  const match = gnuMatch ?? BSD_FORMAT.exec(checksum);
  if (!match)
    throw createInvalidArgumentError(
      "this is not a SHA-256 checksum: expected 64 hex digits, two spaces and a file's name",
    );
  const hex = match[gnuMatch ? 1 : 2];
  const name = match[gnuMatch ? 2 : 1];
  return { name: hasEscapes ? unescapeName(name) : name, digest: `sha256:${hex.toLowerCase()}` };
}
