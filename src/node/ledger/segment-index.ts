// The positions of each chain's newest receipt and of each id in a directory store. The files INDEX and IDS only cache
// them: both can be rebuilt from the segments and PRUNED.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { quoteText } from "../../core/errors.ts";
import { hash } from "../../hash/hash.ts";
import { createDamagedError, type PrunedReceipt, parseReceiptSummary } from "../../ledger/store.ts";
import { IdIndex, type IdLogState } from "./id-index.ts";
import { getSegmentPath, type Position, readAt, readLineAt, replaceFile, withFile } from "./segments.ts";

/** The index is saved after this many bytes of receipts, or more if it has many agents, so that saving stays cheap. */
const SAVE_INTERVAL_BYTES = 4 * 1024 * 1024;
const SAVE_INTERVAL_BYTES_PER_AGENT = 400;
/** INDEX has the digest of this many bytes before its position, which ties it to these segments. */
const ANCHOR_BYTES = 512;

// An id's location is one number. Pruning moves a line to a lower offset or to PRUNED, so the lowest is current.
const SEGMENT_STRIDE = 2 ** 33;
const PRUNED_BASE = -(2 ** 52);

/** Format 1 has only the first four members. */
type SavedIndex = [...Position, anchor: string, heads: [string, Position][], prunedSize?: number, ids?: IdLogState];

/** One line of the file PRUNED. */
export type PrunedLine = [id: string, receiptHash: PrunedReceipt["receiptHash"], agent: string];

/** Returns undefined for a line that a crash left incomplete. */
export function parsePrunedLine(text = ""): PrunedLine | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export class SegmentIndex {
  readonly directory: string;
  readonly prunedPath: string;
  /** The last segment that has been indexed, and how many of its bytes. */
  segment = 1;
  size = 0;
  /** How many bytes of PRUNED have been indexed. Undefined for an INDEX of format 1, which has no ids. */
  prunedSize: number | undefined = 0;
  heads = new Map<string, Position>();
  ids: IdIndex;
  private savedAnchor: string | undefined;
  private savedSegment = 1;
  private unsavedBytes = 0;

  constructor(directory: string) {
    this.directory = directory;
    this.prunedPath = join(directory, "PRUNED");
    this.ids = new IdIndex(directory);
  }

  /** Returns undefined if INDEX is missing or corrupt. */
  static load(directory: string): SegmentIndex | undefined {
    try {
      const [, digest, hex] = readFileSync(join(directory, "INDEX"), "latin1").split("\n");
      const bytes = Buffer.from(hex, "hex");
      if (hash(bytes, "binary") !== digest) return undefined;
      const [segment, size, savedAnchor, heads, prunedSize, ids] = JSON.parse(bytes.toString()) as SavedIndex;
      const saved = { segment, size, savedAnchor, savedSegment: segment, prunedSize, heads: new Map(heads) };
      return Object.assign(new SegmentIndex(directory), saved, { ids: new IdIndex(directory, ids) });
    } catch {
      return undefined;
    }
  }

  get segmentPath(): string {
    return getSegmentPath(this.directory, this.segment);
  }

  /** For a loaded index: whether it was saved from these segments. */
  matchesAnchor(): boolean {
    return this.computeAnchor() === this.savedAnchor;
  }

  addId(id: string, segment: number, offset: number): void {
    this.ids.add(id, segment * SEGMENT_STRIDE + offset);
  }

  addPrunedId(id: string, offset: number): void {
    this.ids.add(id, PRUNED_BASE + offset);
  }

  /** Makes the line at the current position its agent's newest, unless a rescan is still before that one's segment. */
  setHead(agent: string): void {
    if ((this.heads.get(agent)?.[0] ?? 0) <= this.segment) this.heads.set(agent, [this.segment, this.size]);
  }

  advancePosition(byteCount: number): void {
    this.size += byteCount;
    this.unsavedBytes += byteCount;
  }

  startSegment(segment: number): void {
    this.segment = segment;
    this.size = 0;
  }

  readHead(agent: string): string | undefined {
    const position = this.heads.get(agent);
    if (!position) return undefined;
    const path = getSegmentPath(this.directory, position[0]);
    const text = readLineAt(path, position[1]);
    if (text !== undefined) return text;
    throw createDamagedError(`${path} is missing, with the newest receipt of ${quoteText(agent)}`);
  }

  /** Needs a successful `ids.loadTable`. Returns null if the line at the indexed location has another id. */
  findReceipt(id: string): string | PrunedReceipt | undefined | null {
    const location = this.ids.getLocation(id);
    if (location === undefined) return undefined;
    if (location < 0) {
      const [prunedId, receiptHash, agent] = parsePrunedLine(readLineAt(this.prunedPath, location - PRUNED_BASE)) ?? [];
      return prunedId === id ? { receiptHash, agent } : null;
    }
    const path = getSegmentPath(this.directory, Math.floor(location / SEGMENT_STRIDE));
    const text = readLineAt(path, location % SEGMENT_STRIDE);
    if (text === undefined) return {};
    return parseReceiptSummary(text)?.id === id ? text.trim() : null;
  }

  /** It is due in each new segment, so that earlier ones can be moved away at once. */
  get isSaveDue(): boolean {
    const interval = Math.max(SAVE_INTERVAL_BYTES, SAVE_INTERVAL_BYTES_PER_AGENT * this.heads.size);
    return this.size > 0 && (this.segment !== this.savedSegment || this.unsavedBytes >= interval);
  }

  /** Everything indexed must be durable. */
  async save(): Promise<void> {
    this.unsavedBytes = 0;
    try {
      await this.ids.save();
      const { segment, size, heads, prunedSize, ids } = this;
      const saved: SavedIndex = [segment, size, this.computeAnchor(), [...heads], prunedSize, ids.state];
      const bytes = Buffer.from(JSON.stringify(saved));
      // In hex, so that no agent's id can make another tool take this for a file of records.
      const content = `receipt-hash ledger index 2\n${hash(bytes, "binary")}\n${bytes.toString("hex")}\n`;
      await replaceFile(this.directory, "INDEX", content);
      this.savedSegment = segment;
    } catch {
      // The receipts are stored, and the previous INDEX is still valid.
    }
  }

  private computeAnchor(): string {
    const length = Math.min(this.size, ANCHOR_BYTES);
    if (length === 0) return "";
    return withFile(this.segmentPath, "r", (file) => hash(readAt(file, this.size - length, length), "binary"));
  }
}
