// Decides whether a file is evidence. No file that may hold a record goes unreported.
import { decodeHead, type UnsupportedFormat } from "../../buckets/formats.ts";
import type { Remedy } from "../../core/remedy.ts";

/** `named` by the user; `found` in a bucket or a container; or `content`, judging by its name, that no record references. */
export type FileRole = "named" | "found" | "content";

/**
 * `failed`: its values are failed records. `unread` and `empty`: a finding makes the run incomplete. `listed`: it is
 * named as not read. `ignored`: it is counted with the unused content.
 */
export type Treatment = "failed" | "unread" | "empty" | "listed" | "ignored";

/** The treatment of a file in which no record was found, by its kind and its role. */
const TREATMENTS = {
  /** Truncated, or malformed JSON that mentions records. */
  corrupt: { named: "failed", found: "failed", content: "failed" },
  malformed: { named: "failed", found: "failed", content: "ignored" },
  /** It mentions records, and is well-formed JSON or in an unknown format. */
  mention: { named: "failed", found: "unread", content: "unread" },
  /** Well-formed JSON, such as a package.json. */
  unrelated: { named: "failed", found: "unread", content: "ignored" },
  /** In a format that may hold records, encrypted, or not accessible. */
  unsupported: { named: "unread", found: "unread", content: "unread" },
  /** Only its name suggests compression or records. */
  opaque: { named: "unread", found: "unread", content: "ignored" },
  empty: { named: "empty", found: "empty", content: "ignored" },
  other: { named: "failed", found: "listed", content: "ignored" },
} as const satisfies Record<string, Record<FileRole, Treatment>>;

export type FileKind = keyof typeof TREATMENTS;

export function getTreatment(kind: FileKind, role: FileRole): Treatment {
  return TREATMENTS[kind][role];
}

/** Describes a file, or the rest of one, that gave no JSON value. */
export interface FileNote {
  kind: FileKind;
  message: string;
  remedy?: Remedy | undefined;
}

const BLANKS = /(?:\xef\xbb\xbf|\s)*/.source;
/** What follows the bracket distinguishes JSON from a log's "[INFO]" or a template's "{{". */
const JSON_START = new RegExp(
  `^${BLANKS}${/(?:\{\s*(?:["}]|$)|"[{[]+\\"|\[\s*(?:[{["\]]|$|(?:-?[\d.]+|true|false|null)\s*(?:,|\]\s*$)))/.source}`,
);
/** A JWK Set or a JWK; base64, hex or OpenSSH's form. */
const KEY_START = new RegExp(
  `^${BLANKS}${/(?:\{\s*"keys"\s*:\s*\[\s*\{|\{[^{]*"kty"\s*:|(?:[\w+/-]{43}=?|M[\w+/=\s]{59,}|[\da-f\s]{64,})\s*$|(?:ssh|ecdsa)-\S+ AAAA)/.source}`,
);
const PEM_KEY = /^(?:\xef\xbb\xbf)?-----BEGIN [A-Z ]*(?:KEY|CERTIFICATE)-----/m;
/** A header row of two or more column names, or a quoted cell that holds JSON. */
const CSV_START = /^(?:\xef\xbb\xbf)?(?:[\w ."-]*[,;\t|])+[\w ."-]+\r?\n|"[{[]{1,9}""/;
/** Includes the names of rotated logs, such as `a.jsonl.1` and `a.jsonl.2.gz`. */
const JSON_NAME = /\.(?:json|jsonl|ndjson)(?:[.-][\d.-]+)?(?:\.gz)?$/i;
const COMPRESSED_NAME = /\.(?:gz|tgz|tar|zip|br|zst|xz|bz2|lz4|7z|rar|gpg|enc|parquet)$/i;

export const isJsonName = (name: string): boolean => JSON_NAME.test(name);
export const isCompressedName = (name: string): boolean => COMPRESSED_NAME.test(name);

export function startsWithJson(head: Uint8Array): boolean {
  // The usual file is decided by two bytes. Decoding the head would add a tenth to a zip of one-receipt files.
  return (head[0] === 0x7b && head[1] === 0x22) || JSON_START.test(decodeHead(head));
}

/** macOS stores such a file beside each file in a tar or on a foreign disk, under the same extension. */
export function isAppleDouble(head: Uint8Array): boolean {
  return decodeHead(head, 4) === "\0\x05\x16\x07";
}

export function looksLikeKeyFile(head: Uint8Array): boolean {
  const text = decodeHead(head);
  return (
    (KEY_START.test(text) || PEM_KEY.test(text)) && /\S/.test(text) && !/receipt_hash|"payload|"receipt"/.test(text)
  );
}

function detectWideEncoding(text: string): string | undefined {
  if (/^(?:\xff\xfe\0\0|\0\0\xfe\xff)/.test(text)) return "UTF-32";
  if (/^(?:\xff\xfe|\xfe\xff)/.test(text)) return "UTF-16";
  if (/^(?:[\t-~]\0){4}/.test(text)) return "UTF-16LE";
  return /^(?:\0[\t-~]){4}/.test(text) ? "UTF-16BE" : undefined;
}

/** A first row that holds JSON is not a header, and must not be consumed as one. */
function formatCsvCommand(text: string): string {
  const firstLine = text.split("\n")[0];
  const delimiter = /[,;\t|]/.exec(firstLine.replace(/"[^"]*"?/g, ""))?.[0].replace("\t", "\\t") ?? ",";
  const [reader, value] = firstLine.includes("{") ? ["reader", "{'row':row}"] : ["DictReader", "row"];
  const rows = `csv.${reader}(open('FILE',encoding='utf-8-sig',newline=''),delimiter='${delimiter}')`;
  return `python3 -c "import csv,json; csv.field_size_limit(2**30); [print(json.dumps(${value})) for row in ${rows}]" > NEW_FILE`;
}

/** Detects the formats in which records are exported, and in which a search for their markers is conclusive. */
export function detectExportFormat(head: Uint8Array, name: string): UnsupportedFormat | undefined {
  const text = decodeHead(head);
  const encoding = detectWideEncoding(text);
  if (encoding) return { name: encoding, command: `iconv -f ${encoding} -t UTF-8 FILE > NEW_FILE` };
  if (text.startsWith("SQLite format 3\0"))
    return { name: "SQLite", command: "sqlite3 -json FILE 'SELECT * FROM TABLE' > NEW_FILE" };
  // JSON Lines below a line of other text, or with a damaged start, are still read.
  if (/^\{"/m.test(text)) return undefined;
  if (CSV_START.test(text) || /\.[ct]sv(?:\.gz)?$/i.test(name)) return { name: "CSV", command: formatCsvCommand(text) };
  if (/\.br$/i.test(name)) return { name: "Brotli", command: "brotli -dc FILE > NEW_FILE" };
  if (text.startsWith("%PDF-")) return { name: "PDF" };
  return /[\x01-\x08\x0e-\x1a]/.test(text) && !text.includes('":') ? { name: "an unknown binary format" } : undefined;
}

export function describeUnsupportedFormat({ name, command }: UnsupportedFormat): string {
  const conversion = command ? `convert it with \`${command}\`` : "export its records as JSON Lines";
  return `the file is in ${name}, which is not read; ${conversion}, and verify the result in its place`;
}
