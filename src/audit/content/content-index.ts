// The keys of all content files, and which of them a receipt or a subject names. Threads share one copy.
import type { Platform } from "../../buckets/platform.ts";
import { DIGEST_PREFIX_LENGTH } from "../../core/digest.ts";
import { MAX_COPY_COUNT } from "../../records/copies.ts";
import { CONTENT_SUFFIXES, type ContentSuffix } from "../../records/receipt/events.ts";
import { SUBJECT_HASHES, type Subject } from "../../records/statement/subject-files.ts";
import { StringColumn, type StringColumnData } from "../columns.ts";
import { KeyIndex, type KeyIndexData } from "./key-index.ts";
import { getBaseName, isGzipName, parseDigestKey, parseKnownKey, parseReceiptFileNames } from "./names.ts";

export interface ContentFile {
  rootIndex: number;
  key: string;
}

export interface ContentIndexData {
  keys: StringColumnData;
  /** The `fileIndex` after the last file of each root. It is sparse if a root is empty. */
  rootEnds: number[];
  byId: KeyIndexData;
  /** Undefined if no file is named by a digest. */
  byDigest: KeyIndexData | undefined;
}

/** One more than a check accepts, so that it can tell that there are too many. */
const MAX_MATCH_COUNT = MAX_COPY_COUNT + 1;
const SUFFIX_COUNT = CONTENT_SUFFIXES.length;

/** Files are identified by a `fileIndex`, which counts them in the order in which they were added. */
export class ContentIndex {
  readonly data: ContentIndexData;
  private readonly Memory: Platform["Memory"];
  private readonly keys: StringColumn;
  /** A value combines a `fileIndex` and the index of a suffix. */
  private readonly byId: KeyIndex;
  private byDigest: KeyIndex | undefined;
  // These two are built on first use, which must follow the last `add`.
  private byBaseName: KeyIndex | undefined;
  private byKey: KeyIndex | undefined;

  /** With `data` from another thread, the index is read-only. */
  constructor(Memory: Platform["Memory"], data?: ContentIndexData) {
    this.Memory = Memory;
    this.keys = new StringColumn(Memory, data?.keys);
    this.byId = new KeyIndex(Memory, data?.byId);
    this.byDigest = data?.byDigest && new KeyIndex(Memory, data.byDigest);
    this.data = data ?? { keys: this.keys.data, rootEnds: [], byId: this.byId.data, byDigest: undefined };
  }

  get fileCount(): number {
    return this.keys.length;
  }

  /** Roots must be added in order. Returns whether `key` is a known key. */
  add(rootIndex: number, key: string): boolean {
    const fileIndex = this.keys.append(key);
    this.data.rootEnds[rootIndex] = fileIndex + 1;
    const knownName = parseKnownKey(key);
    for (const { id, suffix } of knownName ? [knownName] : parseReceiptFileNames(key))
      this.byId.add(id, fileIndex * SUFFIX_COUNT + CONTENT_SUFFIXES.indexOf(suffix));
    if (knownName) return true;
    const hex = parseDigestKey(key);
    if (hex) {
      this.byDigest ??= new KeyIndex(this.Memory);
      this.data.byDigest = this.byDigest.data;
      this.byDigest.add(hex, fileIndex);
    }
    return false;
  }

  getFile(fileIndex: number): ContentFile {
    return { rootIndex: this.data.rootEnds.findIndex((end) => end > fileIndex), key: this.keys.get(fileIndex) };
  }

  findFile({ rootIndex, key }: ContentFile): number | undefined {
    this.byKey ??= this.buildIndex((file) => [`${file.rootIndex}/${file.key}`]);
    return this.byKey.find(`${rootIndex}/${key}`, 1)[0];
  }

  /** Returns the files of the receipt `id` that have one of `suffixes`. */
  findById(id: string, suffixes: readonly ContentSuffix[]): number[] {
    const fileIndexes: number[] = [];
    for (const value of this.byId.find(id, SUFFIX_COUNT * MAX_MATCH_COUNT))
      if (suffixes.includes(CONTENT_SUFFIXES[value % SUFFIX_COUNT])) fileIndexes.push((value / SUFFIX_COUNT) | 0);
    return fileIndexes;
  }

  /** `digest` is a receipt's `input_hash` or `output_hash`, which may be malformed. */
  findByDigest(digest: unknown): number[] {
    return this.byDigest && typeof digest === "string" ? this.findByHex(digest.slice(DIGEST_PREFIX_LENGTH)) : [];
  }

  /** The matches are tentative if they share only the base name with the subject, so they may be unrelated. */
  findBySubject({ name, digest }: Subject): { fileIndexes: number[]; isTentative: boolean } {
    const matches = SUBJECT_HASHES.flatMap((algorithm) => (digest[algorithm] ? this.findByHex(digest[algorithm]) : []));
    if (!name) return { fileIndexes: matches, isTentative: false };
    this.byBaseName ??= this.buildIndex(({ key }) =>
      (isGzipName(key) ? [key, key.slice(0, -".gz".length)] : [key]).map(getBaseName),
    );
    const baseNameMatches = this.byBaseName.find(getBaseName(name), MAX_MATCH_COUNT);
    const ending = `/${name.replace(/^(?:\.?\/)+/, "")}`;
    for (const fileIndex of baseNameMatches) {
      const path = `/${this.getFile(fileIndex).key}`;
      if (path.endsWith(ending) || path.endsWith(`${ending}.gz`)) matches.push(fileIndex);
    }
    // A truncated search may have missed a copy that differs, so its check must end as `too-many-copies`.
    const isTentative = matches.length === 0 || baseNameMatches.length === MAX_MATCH_COUNT;
    return { fileIndexes: isTentative ? baseNameMatches : matches, isTentative };
  }

  private findByHex(hex: string): number[] {
    return this.byDigest?.find(hex.toLowerCase(), MAX_MATCH_COUNT) ?? [];
  }

  private buildIndex(getKeys: (file: ContentFile) => string[]): KeyIndex {
    const index = new KeyIndex(ArrayBuffer);
    for (let fileIndex = 0; fileIndex < this.fileCount; fileIndex++)
      for (const key of getKeys(this.getFile(fileIndex))) index.add(key, fileIndex);
    return index;
  }
}
