// Searches valid JSON text for records at any depth, in one pass. It returns each record's own text, since parsing would
// round large integers.
import {
  BACKSLASH,
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  SPACE,
} from "../core/characters.ts";
import { formatNumber } from "../core/display.ts";
import { ReceiptHashError } from "../core/errors.ts";
import { formatJsonPointer } from "../core/faults.ts";
import { RECORD_MARKERS } from "./classify.ts";

export interface RecordMatch {
  pointer: string;
  /** The record, or a string that should hold one and is not valid JSON. Undefined for a mention. */
  text: string | undefined;
  /** A receipt's own `receipt_hash`, or those that a mention names. Undefined if it is no receipt, or names none. */
  hashes: string[] | undefined;
  /** Set for a bare receipt. */
  isReceipt?: boolean;
}

/** A member of an object, with the range of `matches` that its key and value added. */
interface Member {
  start: number;
  valueStart: number;
  end: number;
  firstMatch: number;
  endMatch: number;
  /** Set if the value is itself a record, or a string that holds exactly one. */
  record: RecordMatch | undefined;
}

/** More than fit in a value of real records. It bounds the memory for one of tiny malformed ones. */
const MAX_MATCH_COUNT = 250_000;
const MAX_STRING_LAYERS = 3;
/** A string below this depth is not parsed, which bounds the recursion over all layers. */
const MAX_STRING_DEPTH = 1000;
/** A longer pointer is cut at a member, or many records under one long key would take quadratic memory. */
const MAX_POINTER_LENGTH = 1024;

const CONTENT_KEYS = ["input", "output", "content"];
const ENVELOPE_KEYS = ["payload", "payloadType", "signatures"];
const SHAPE_KEYS = new Set([
  ...["receipt_hash", "decision", "signature", "previous_hash", "receipt", "dsseEnvelope", "messageSignature"],
  ...CONTENT_KEYS,
  ...ENVELOPE_KEYS,
]);

const toEscapablePattern = (character: string): string =>
  `(?:${character}|\\\\{1,8}u00${character
    .charCodeAt(0)
    .toString(16)
    .replace(/[a-f]/, (digit) => `[${digit}${digit.toUpperCase()}]`)})`;
/** Matches a marker even if its characters are written as escapes, under several layers of strings. */
const MARKER = /* @__PURE__ */ (() =>
  new RegExp(RECORD_MARKERS.map((marker) => [...marker].map(toEscapablePattern).join("")).join("|")))();
/** A string with this key is searched too, so that removing a receipt's `receipt_hash` does not hide the receipt. */
const CHAIN_KEY = "previous_hash";
/** A faster filter for both: every character of a marker is in U+0050 to U+007F. */
const MARKER_CANDIDATE = /receipt_hash|payloadType|previous_hash|\\u00[5-7]/g;
const SCALAR = /[\w.+-]+/y;
const STARTS_WITH_CONTAINER = /^\s*[{[]/;
const HASH_IN_TEXT = /receipt_hash\W{1,8}(sha256:[\da-f]{64})/g;

/** Returns the hashes if a line of prose mentions nothing else. Text with a brace may hold an edited copy of a record. */
function parseMentionedHashes(text: string): string[] | undefined {
  if (text.includes("{") || MARKER.test(text.replace(HASH_IN_TEXT, ""))) return undefined;
  return Array.from(text.matchAll(HASH_IN_TEXT), (match) => match[1]);
}

function extendPointer(pointer: string, key: string | number): string {
  const token = typeof key === "number" || !/[~/]/.test(key) ? `/${key}` : formatJsonPointer([key]);
  return pointer.length + token.length > MAX_POINTER_LENGTH ? pointer : pointer + token;
}

class RecordSearch {
  private readonly text: string;
  private readonly matches: RecordMatch[];
  private readonly isValidJson: (text: string) => boolean;
  private readonly layerCount: number;
  private offset = 0;
  private nextCandidate = -1;

  constructor(text: string, matches: RecordMatch[], isValidJson: RecordSearch["isValidJson"], layerCount: number) {
    this.text = text;
    this.matches = matches;
    this.isValidJson = isValidJson;
    this.layerCount = layerCount;
  }

  /** Consumes one value. Returns its match if the value is itself a record. */
  visitValue(pointer: string, depth: number): RecordMatch | undefined {
    if (this.matches.length > MAX_MATCH_COUNT)
      throw new ReceiptHashError(
        "too-large",
        `the value has more than the limit of ${formatNumber(MAX_MATCH_COUNT)} records and mentions`,
      );
    const first = this.skipSeparators();
    if (first === OPEN_OBJECT) return this.visitObject(pointer, depth);
    if (first === QUOTE) return this.visitString(pointer, depth);
    if (first === OPEN_ARRAY) {
      this.offset++;
      for (let index = 0; !this.consumeClosingBracket(); index++)
        this.visitValue(extendPointer(pointer, index), depth + 1);
    } else {
      SCALAR.lastIndex = this.offset;
      SCALAR.test(this.text);
      this.offset = SCALAR.lastIndex;
    }
    return undefined;
  }

  /** Returns the next code unit that is not whitespace, a byte order mark, a comma or a colon. */
  private skipSeparators(): number {
    for (; ; this.offset++) {
      const unit = this.text.charCodeAt(this.offset);
      if (!(unit <= SPACE || unit === COMMA || unit === COLON || unit === 0xfeff)) return unit;
    }
  }

  private consumeClosingBracket(): boolean {
    const unit = this.skipSeparators();
    const isClosing = unit === CLOSE_OBJECT || unit === CLOSE_ARRAY;
    if (isClosing) this.offset++;
    return isClosing;
  }

  /** Returns whether the string may contain a marker. */
  private skipString(): boolean {
    const { text } = this;
    if (this.nextCandidate < this.offset) {
      MARKER_CANDIDATE.lastIndex = this.offset;
      this.nextCandidate = MARKER_CANDIDATE.exec(text)?.index ?? text.length;
    }
    for (let backslashCount = 1; backslashCount % 2 === 1; ) {
      this.offset = text.indexOf('"', this.offset + 1);
      for (backslashCount = 0; text.charCodeAt(this.offset - backslashCount - 1) === BACKSLASH; ) backslashCount++;
    }
    return this.nextCandidate < this.offset++;
  }

  private decodeString(start: number, end: number): string {
    const raw = this.text.slice(start + 1, end - 1);
    return raw.includes("\\") ? JSON.parse(`"${raw}"`) : raw;
  }

  private visitString(pointer: string, depth: number): RecordMatch | undefined {
    const start = this.offset;
    const text = this.skipString() && this.decodeString(start, this.offset);
    const hasMarker = text && MARKER.test(text);
    if (!text || !(hasMarker || text.includes(CHAIN_KEY))) return undefined;
    const isParsed =
      STARTS_WITH_CONTAINER.test(text) && this.layerCount < MAX_STRING_LAYERS && depth <= MAX_STRING_DEPTH;
    if (isParsed && this.isValidJson(text))
      return new RecordSearch(text, this.matches, this.isValidJson, this.layerCount + 1).visitValue(pointer, depth);
    if (hasMarker && isParsed) this.matches.push({ pointer, text, hashes: undefined });
    else if (hasMarker) this.matches.push({ pointer, text: undefined, hashes: parseMentionedHashes(text) });
    return undefined;
  }

  private visitObject(pointer: string, depth: number): RecordMatch | undefined {
    const { matches } = this;
    const [objectStart, objectFirstMatch] = [this.offset++, matches.length];
    let members: Map<string, Member> | undefined;
    while (!this.consumeClosingBracket()) {
      const [start, firstMatch] = [this.offset, matches.length];
      const mayBeMarker = this.skipString();
      const key = this.decodeString(start, this.offset);
      const memberPointer = extendPointer(pointer, key);
      const isString = this.skipSeparators() === QUOTE;
      const valueStart = this.offset;
      const record = this.visitValue(memberPointer, depth + 1);
      if (mayBeMarker && MARKER.test(key)) {
        const hashes =
          isString && key.includes("receipt_hash") ? [this.decodeString(valueStart, this.offset)] : undefined;
        matches.push({ pointer: memberPointer, text: undefined, hashes });
      }
      if (!SHAPE_KEYS.has(key)) continue;
      members ??= new Map();
      members.set(key, { start, valueStart, end: this.offset, firstMatch, endMatch: matches.length, record });
    }
    return members && this.classifyObject(pointer, objectStart, objectFirstMatch, members);
  }

  /** If the object is a record, it replaces the matches that it covers. */
  private classifyObject(
    pointer: string,
    start: number,
    firstMatch: number,
    members: Map<string, Member>,
  ): RecordMatch | undefined {
    const { text, matches } = this;
    const isObjectAt = (key: string): boolean => text.charCodeAt(members.get(key)?.valueStart ?? -1) === OPEN_OBJECT;
    const getValueText = (key: string): string => text.slice(members.get(key)?.valueStart, members.get(key)?.end);
    const countKeys = (...keys: string[]): number => keys.filter((key) => members.has(key)).length;
    const record: RecordMatch = { pointer, text: text.slice(start, this.offset), hashes: undefined };
    const [hash, receipt] = [members.get("receipt_hash"), members.get("receipt")];
    const isReceipt = hash && isObjectAt("decision") && isObjectAt("signature");
    // An incomplete record fails, but a table row or a message may have some of the same keys around a whole one.
    const isIncomplete = (hasShape: boolean): boolean =>
      hasShape && matches.findLastIndex((match, index) => index < firstMatch || match.text !== undefined) < firstMatch;
    const hasReceiptShape =
      (isObjectAt("decision") || isObjectAt("signature")) &&
      (hash !== undefined || countKeys("decision", "signature", "previous_hash") === 3);

    const hasEnvelopeShape =
      countKeys(...ENVELOPE_KEYS) === 2 && (members.has("payloadType") || /"sig"/.test(getValueText("signatures")));

    let coveredKeys: string[] = [];
    if (isReceipt || isIncomplete(hasReceiptShape)) {
      const isString = hash && text.charCodeAt(hash.valueStart) === QUOTE;
      record.hashes = isString ? [this.decodeString(hash.valueStart, hash.end)] : [];
      record.isReceipt = true;
      matches.length = firstMatch;
    } else if (receipt?.record?.isReceipt) {
      // With a `payloadType` too, the object fails as ambiguous.
      coveredKeys = ["receipt", "payloadType", ...CONTENT_KEYS];
      record.hashes = receipt.record.hashes;
      record.text = this.formatWrapper(start, receipt, hash);
    } else if (members.get("dsseEnvelope")?.record && isObjectAt("dsseEnvelope")) coveredKeys = ["dsseEnvelope"];
    else if (countKeys(...ENVELOPE_KEYS) === 3 || isIncomplete(hasEnvelopeShape)) coveredKeys = ENVELOPE_KEYS;
    else if (!isObjectAt("messageSignature")) return undefined;

    // Nothing vouches for a record's other members, so what was found in them stays, after the record.
    const covered = coveredKeys.flatMap((key) => members.get(key) ?? []);
    const isCovered = (index: number): boolean =>
      covered.some((member) => index >= member.firstMatch && index < member.endMatch);
    const others = matches.splice(firstMatch).filter((_, index) => !isCovered(firstMatch + index));
    matches.push(record);
    for (const match of others) matches.push(match);
    return record;
  }

  /** Returns the object as a receipt with its content: the receipt is unquoted, and a row's own `receipt_hash` renamed. */
  private formatWrapper(start: number, receipt: Member, hash: Member | undefined): string {
    const edits = [{ start: receipt.valueStart, end: receipt.end, text: receipt.record?.text }];
    if (hash) edits.push({ start: hash.start, end: hash.valueStart, text: '"row receipt_hash":' });
    let [text, offset] = ["", start];
    for (const edit of edits.sort((left, right) => left.start - right.start)) {
      text += this.text.slice(offset, edit.start) + edit.text;
      offset = edit.end;
    }
    return text + this.text.slice(offset, this.offset);
  }
}

/** `text` must be valid JSON. Returns its records and mentions, in the order of the text. */
export function searchJsonText(text: string, isValidJson: (text: string) => boolean): RecordMatch[] {
  const matches: RecordMatch[] = [];
  new RecordSearch(text, matches, isValidJson, 0).visitValue("", 0);
  return matches;
}
