// Heads: the newest receipt of a chain, or a checkpoint of a log. docs/verify.md specifies the heads file.
import { decodeUtf8 } from "../../core/bytes.ts";
import { type Digest, tryParseDigest } from "../../core/digest.ts";
import { createInvalidArgumentError, quoteText } from "../../core/errors.ts";
import type { Verdict } from "../../core/verdict.ts";
import { parseJson } from "../../hash/canonical.ts";
import { hasUtf16Bom } from "../../hash/engine/js/utf8.ts";
import { isObject } from "../../hash/json/values.ts";
import { type Checkpoint, formatCheckpoint, parseCheckpoint, resemblesCheckpoint } from "../../log/checkpoint.ts";
import type { ChainAgent } from "./agents.ts";

export const HEADS_FORMAT = "receipt-hash-heads";
const VERSION = 2;
const CHUNK_LENGTH = 16 * 1024;

/** A start receipt whose call has no receipt yet. */
export interface OpenCall {
  id: string;
  inputHash: string;
  issuer?: string | undefined;
  agent?: string | undefined;
  timestamp?: string | undefined;
}

export interface ChainHead {
  head: Digest;
  /** The head receipt's own `sequence` and `timestamp`. */
  sequence?: number | undefined;
  timestamp?: string | undefined;
  /** The latest `timestamp` in the chain, if that is not the head's. */
  latestTimestamp?: string | undefined;
  /** The id of the head receipt's agent, if `agents` has several. */
  agent?: string | null | undefined;
  /** Whether the audits so far have covered the chain from its start, so that `agents` is complete. */
  fromStart: boolean;
  /** Each with the `sequence` of its last receipt. */
  agents: (ChainAgent & { sequence?: number | undefined })[];
  /** The worst verdict of the audits so far, unless all passed. */
  verdict?: Exclude<Verdict, "verified"> | undefined;
  /** The log that holds the head receipt, and its position there. */
  origin?: string | undefined;
  leafIndex?: number | undefined;
  openCalls?: OpenCall[] | undefined;
  /** The file that it was read from, for messages. */
  file?: string | undefined;
}

export interface LogHead {
  checkpoint: Checkpoint;
  /** Whether it is from a heads file, which has the head of every chain that the checkpoint covers. */
  isSaved: boolean;
  file?: string | undefined;
}

export type Head = ChainHead | LogHead;

export const isLogHead = (head: Head): head is LogHead => "checkpoint" in head;
export const isChainHead = (head: Head): head is ChainHead => !isLogHead(head);
export const listCheckpoints = (heads: readonly Head[]): Checkpoint[] =>
  heads.filter(isLogHead).map((head) => head.checkpoint);
export const formatHeadFile = ({ file }: Head): string => (file === undefined ? "" : ` in ${file}`);

/** The ids of the agents that the head receipt may belong to. Empty if the head names none. */
export const listOwnerIds = ({ agent, agents }: ChainHead): (string | null)[] =>
  agent === undefined ? agents.map(({ id }) => id) : [agent];

/** Identifies each distinct head in one line of text. */
export function formatHeads(heads: readonly Head[]): string[] {
  const formatHead = (head: Head): string =>
    isLogHead(head) ? head.checkpoint.text.split("\n", 3).join(" ") : head.head;
  return [...new Set(heads.map(formatHead))];
}

export function createBareHead(text: unknown, label = "a head"): ChainHead {
  const head = tryParseDigest(text);
  if (head) return { head, fromStart: false, agents: [] };
  throw createInvalidArgumentError(`${label} must be "sha256:" and 64 hex digits, not ${describeValue(text)}`);
}

function describeValue(value: unknown): string {
  if (typeof value === "string") return quoteText(value);
  return Array.isArray(value) ? "an array" : isObject(value) ? "an object" : String(value);
}

function describeMember(pointer: string): string {
  const chainIndex = /^\/chains\/(\d+)/.exec(pointer)?.[1];
  return `${chainIndex ? `in chain ${Number(chainIndex) + 1} of the heads file,` : "the heads file's"} member ${pointer}`;
}

const TYPE_TESTS = {
  "a string": (value: unknown) => typeof value === "string",
  "a string or null": (value: unknown) => value === null || typeof value === "string",
  "a number": (value: unknown) => typeof value === "number",
  "true or false": (value: unknown) => typeof value === "boolean",
  '"failed" or "incomplete"': (value: unknown) => value === "failed" || value === "incomplete",
  "1 or 2": (value: unknown) => value === 1 || value === VERSION,
  "an array": Array.isArray,
  "an object": isObject,
};

/** A type, an array of one schema, or an object's members. The name of an optional member ends in "?". */
type Schema = keyof typeof TYPE_TESTS | "a digest" | [Schema] | { [name: string]: Schema };

const CHAIN_SCHEMA: Schema = {
  head: "a digest",
  "sequence?": "a number",
  "timestamp?": "a string",
  "latestTimestamp?": "a string",
  "agent?": "a string or null",
  fromStart: "true or false",
  agents: [{ id: "a string or null", "issuer?": "a string", "sequence?": "a number" }],
  "verdict?": '"failed" or "incomplete"',
  "origin?": "a string",
  "leafIndex?": "a number",
  "openCalls?": [
    { id: "a string", inputHash: "a string", "issuer?": "a string", "agent?": "a string", "timestamp?": "a string" },
  ],
};

/** Validates a member of a heads file, and returns a copy that has only the members of `schema`. */
function parseMember(value: unknown, schema: Schema, pointer: string): unknown {
  if (schema === "a digest") return createBareHead(value, describeMember(pointer)).head;
  const type = typeof schema === "string" ? schema : Array.isArray(schema) ? "an array" : "an object";
  if (!TYPE_TESTS[type](value)) {
    const actual = value === undefined ? "but it is missing" : `not ${describeValue(value)}`;
    throw createInvalidArgumentError(`${describeMember(pointer)} must be ${type}, ${actual}`);
  }
  if (typeof schema === "string") return value;
  if (Array.isArray(schema))
    return (value as unknown[]).map((item, index) => parseMember(item, schema[0], `${pointer}/${index}`));
  const parsed: Record<string, unknown> = {};
  for (const key in schema) {
    const name = key.endsWith("?") ? key.slice(0, -1) : key;
    const member = Object(value)[name];
    if (member !== undefined || name === key) parsed[name] = parseMember(member, schema[key], `${pointer}/${name}`);
  }
  return parsed;
}

/** Parses the value of a heads file, or of a ledger's `heads()`, which maps each agent's id to a digest. */
export function parseHeadsValue(value: Record<string, unknown>): Head[] {
  if (value.format !== HEADS_FORMAT) {
    return Object.entries(value).map(([id, head]) => ({
      ...createBareHead(head, `it is neither a heads file nor a digest for each agent: its member ${quoteText(id)}`),
      agents: [{ id }],
    }));
  }
  if (typeof value.version === "number" && value.version > VERSION)
    throw createInvalidArgumentError(`the heads file has version ${value.version}, so a later release wrote it`);
  parseMember(value.version, "1 or 2", "/version");
  const notes = parseMember(value.checkpoints ?? [], ["a string"], "/checkpoints") as string[];
  const chains = parseMember(value.chains, [CHAIN_SCHEMA], "/chains") as ChainHead[];
  return [...chains, ...notes.map((note) => ({ checkpoint: parseCheckpoint(note), isSaved: true }))];
}

function parseHeadsText(bytes: Uint8Array): Head[] {
  // For UTF-16, the JSON parser's error names the encoding.
  const isJson = /^\s*\{/.test(decodeUtf8(bytes.subarray(0, CHUNK_LENGTH))) || hasUtf16Bom(bytes);
  if (isJson) return parseHeadsValue(Object(parseJson(bytes)));
  const text = decodeUtf8(bytes);
  if (resemblesCheckpoint(text)) return [{ checkpoint: parseCheckpoint(text), isSaved: false }];
  if (text.trim() === "") throw createInvalidArgumentError("the file of heads is empty");
  return text.split(/\r\n?|\n/).flatMap((line, index) => {
    if (/^\s*(?:#|\/\/|\/\*)/.test(line))
      throw createInvalidArgumentError(`line ${index + 1} is a comment, which a file of heads must not contain`);
    return line.trim() === "" ? [] : createBareHead(line, `line ${index + 1}`);
  });
}

/** Parses a heads file, the JSON of a ledger's `heads()`, a checkpoint, or a list with one digest on each line. */
export function parseHeads(bytes: Uint8Array, file?: string): Head[] {
  return parseHeadsText(bytes).map((head) => Object.assign(head, { file }));
}

/** Writes one chain on each line, so that two files can be compared with `diff`. */
export function* serializeHeadsFile(
  chains: Iterable<Omit<ChainHead, "file">>,
  checkpoints: readonly Checkpoint[],
): Generator<string> {
  const notes = JSON.stringify(checkpoints.map(formatCheckpoint));
  let text = `{"format":"${HEADS_FORMAT}","version":${VERSION},"checkpoints":${notes},"chains":[`;
  let separator = "\n";
  for (const chain of chains) {
    text += separator + JSON.stringify(chain);
    separator = ",\n";
    if (text.length < CHUNK_LENGTH) continue;
    yield text;
    text = "";
  }
  yield `${text}\n]}\n`;
}
