// Maps each id's 64-bit fingerprint to a location, which is any number but 0. The lowest location added wins.
//
// The file IDS is a log of 16-byte records after a header with the seed. Writers index the same lines in the same
// order, so where their saves overlap they write the same bytes. The hash table is built on the first lookup.
import { randomInt } from "node:crypto";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { getFileSize, READ_WRITE_CREATE, readAt, withFile, writeAt } from "./segments.ts";

/** What INDEX records of the file IDS. */
export type IdLogState = [seed: number, recordCount: number, checksum: number];

/** A record is two 32-bit words of fingerprint, then the location as a double. */
const RECORD_BYTES = 16;
const RECORDS_PER_READ = 16_384;
const MAX_LOAD_FACTOR = 0.75;

/** Records in one buffer. As a hash table it uses linear probing, and location 0 marks an empty slot. */
class Records {
  readonly capacity: number;
  readonly words: Int32Array;
  readonly locations: Float64Array;

  constructor(capacity: number, buffer: ArrayBufferLike = new ArrayBuffer(capacity * RECORD_BYTES)) {
    this.capacity = capacity;
    this.words = new Int32Array(buffer);
    this.locations = new Float64Array(buffer);
  }

  getLocation(index: number): number {
    return this.locations[2 * index + 1];
  }

  set(index: number, low: number, high: number, location: number): void {
    this.words[4 * index] = low;
    this.words[4 * index + 1] = high;
    this.locations[2 * index + 1] = location;
  }

  /** Returns the slot with this fingerprint, or else the empty one for it. */
  findSlot(low: number, high: number): number {
    const { words } = this;
    for (let slot = low; ; slot++) {
      slot &= this.capacity - 1;
      if (this.getLocation(slot) === 0 || (words[4 * slot] === low && words[4 * slot + 1] === high)) return slot;
    }
  }
}

function mixWord(state: number, word: number): number {
  const product = Math.imul(state ^ word, 0x85ebca6b);
  return product ^ (product >>> 15);
}

/** Seeded, so that whoever chooses the ids cannot choose collisions. */
function computeFingerprint(id: string, seed: number): [low: number, high: number] {
  let [low, high] = [seed | 0, Math.floor(seed / 2 ** 32)];
  // The two extra rounds spread the last code unit over both words.
  for (let index = 0; index < id.length + 2; index++) {
    low = mixWord(low + high, index < id.length ? id.charCodeAt(index) : -1);
    high = mixWord(Math.imul(high, 0xc2b2ae35), low);
  }
  return [low, high];
}

export class IdIndex {
  private readonly path: string;
  private readonly seed: number;
  private savedCount: number;
  private checksum: number;
  /** The fingerprint and location of each unsaved record, flattened. */
  private unsaved: number[] = [];
  private table: Records | undefined;
  private entryCount = 0;

  constructor(directory: string, state: IdLogState = [randomInt(2 ** 48 - 1), 0, 0]) {
    this.path = join(directory, "IDS");
    [this.seed, this.savedCount, this.checksum] = state;
  }

  get state(): IdLogState {
    return [this.seed, this.savedCount, this.checksum];
  }

  /** False if the file was deleted, truncated or rebuilt since this index was saved or loaded. */
  isLogCurrent(): boolean {
    if (this.savedCount === 0) return true;
    if ((getFileSize(this.path) ?? 0) < (this.savedCount + 1) * RECORD_BYTES) return false;
    return withFile(this.path, "r", (descriptor) => readAt(descriptor, 0, 8).readDoubleLE()) === this.seed;
  }

  add(id: string, location: number): void {
    const [low, high] = computeFingerprint(id, this.seed);
    this.unsaved.push(low, high, location);
    if (this.table) this.insert(low, high, location);
  }

  /** Needs a successful `loadTable`. */
  getLocation(id: string): number | undefined {
    const table = this.table as Records;
    return table.getLocation(table.findSlot(...computeFingerprint(id, this.seed))) || undefined;
  }

  /** Returns false if the file is corrupt, and the index must then be rebuilt. */
  loadTable(): boolean {
    if (this.table) return true;
    if (!this.isLogCurrent()) return false;
    this.table = new Records(2 ** Math.ceil(Math.log2((this.savedCount + 1000) / MAX_LOAD_FACTOR)));
    let checksum = 0;
    for (let start = 0; start < this.savedCount; start += RECORDS_PER_READ) {
      const count = Math.min(RECORDS_PER_READ, this.savedCount - start);
      const bytes = withFile(this.path, "r", (file) => readAt(file, (start + 1) * RECORD_BYTES, count * RECORD_BYTES));
      const records = new Records(count, new Uint8Array(bytes).buffer);
      for (let index = 0; index < records.words.length; index++) checksum = mixWord(checksum, records.words[index]);
      this.insertAll(records);
    }
    this.insertAll(this.encodeUnsaved());
    if (checksum !== this.checksum) this.table = undefined;
    return checksum === this.checksum;
  }

  async save(): Promise<void> {
    const { words, capacity } = this.encodeUnsaved();
    const file = await open(this.path, READ_WRITE_CREATE);
    try {
      if (this.savedCount === 0) writeAt(file.fd, 0, new Uint8Array(Float64Array.of(this.seed, 0).buffer));
      writeAt(file.fd, (this.savedCount + 1) * RECORD_BYTES, new Uint8Array(words.buffer));
      await file.sync();
    } finally {
      await file.close();
    }
    this.checksum = words.reduce(mixWord, this.checksum);
    this.savedCount += capacity;
    this.unsaved = [];
  }

  private encodeUnsaved(): Records {
    const { unsaved } = this;
    const records = new Records(unsaved.length / 3);
    for (let index = 0; index < records.capacity; index++)
      records.set(index, unsaved[3 * index], unsaved[3 * index + 1], unsaved[3 * index + 2]);
    return records;
  }

  private insertAll(records: Records): void {
    for (let index = 0; index < records.capacity; index++) {
      const location = records.getLocation(index);
      if (location !== 0) this.insert(records.words[4 * index], records.words[4 * index + 1], location);
    }
  }

  private insert(low: number, high: number, location: number): void {
    const table = this.table as Records;
    const slot = table.findSlot(low, high);
    const existing = table.getLocation(slot);
    if (existing === 0 || location < existing) table.set(slot, low, high, location);
    if (existing !== 0 || ++this.entryCount <= MAX_LOAD_FACTOR * table.capacity) return;
    this.table = new Records(2 * table.capacity);
    this.entryCount = 0;
    this.insertAll(table);
  }
}
