// A multimap from strings to integers, which threads can share. It stores two 32-bit hashes in place of each key.
import type { Platform } from "../../buckets/platform.ts";
import { Column, type ColumnPages, computeStringHash, NONE, RowIndex, type RowIndexData } from "../columns.ts";

export interface KeyIndexData {
  firstEntries: RowIndexData;
  entryPages: ColumnPages;
}

// The offsets in an entry.
const SECOND_HASH = 0;
const VALUE = 1;
const NEXT_ENTRY = 2;
const ENTRY_SIZE = 3;

export class KeyIndex {
  readonly data: KeyIndexData;
  private readonly firstEntries: RowIndex;
  private readonly entries: Column;
  private entryCount = 0;
  private searchedHash = 0;
  private readonly hasSearchedHash = (entry: number): boolean =>
    this.entries.get(ENTRY_SIZE * entry + SECOND_HASH) === this.searchedHash;

  /** With `data` from another thread, the index is read-only. */
  constructor(Memory: Platform["Memory"], data?: KeyIndexData) {
    this.firstEntries = new RowIndex(Memory, data?.firstEntries);
    this.entries = new Column(Int32Array, NONE, Memory, data?.entryPages);
    this.data = { firstEntries: this.firstEntries.data, entryPages: this.entries.pages };
  }

  add(key: string, value: number): void {
    const { entries } = this;
    const entry = this.entryCount++;
    const firstEntry = this.findFirstEntry(key, entry);
    entries.set(ENTRY_SIZE * entry + SECOND_HASH, this.searchedHash);
    entries.set(ENTRY_SIZE * entry + VALUE, value);
    entries.set(
      ENTRY_SIZE * entry + NEXT_ENTRY,
      firstEntry === NONE ? NONE : entries.get(ENTRY_SIZE * firstEntry + NEXT_ENTRY),
    );
    if (firstEntry !== NONE) entries.set(ENTRY_SIZE * firstEntry + NEXT_ENTRY, entry);
  }

  /** Returns up to `maxCount` values of `key`, in no particular order. */
  find(key: string, maxCount: number): number[] {
    const values: number[] = [];
    let entry = this.findFirstEntry(key, NONE);
    for (; entry !== NONE && values.length < maxCount; entry = this.entries.get(ENTRY_SIZE * entry + NEXT_ENTRY))
      values.push(this.entries.get(ENTRY_SIZE * entry + VALUE));
    return values;
  }

  private findFirstEntry(key: string, entryToAdd: number): number {
    const { seed } = this.firstEntries;
    this.searchedHash = computeStringHash(key, ~seed);
    return this.firstEntries.find(computeStringHash(key, seed), this.hasSearchedHash, entryToAdd);
  }
}
