// Finds the content files that a record names: in the index if there is one, and otherwise under their known keys.
import { compareKeys } from "../../buckets/keys.ts";
import type { BytesUser } from "../../core/bytes.ts";
import { type ContentCopy, MAX_COPY_COUNT } from "../../records/copies.ts";
import { getRecordedDigest, hasNoContentFiles } from "../../records/receipt/content-check.ts";
import { CONTENT_ID_PATTERN, type ContentSuffix } from "../../records/receipt/events.ts";
import type { ReceiptProjection, Side } from "../../records/receipt/format.ts";
import type { Subject } from "../../records/statement/subject-files.ts";
import type { ContentResolver } from "../../records/verify.ts";
import type { ContentFile, ContentIndex } from "./content-index.ts";
import { getBaseName, isGzipName, parseKnownKey } from "./names.ts";
import type { ContentReader, CopyOptions } from "./reader.ts";

const MAX_SALT_KEY_BYTES = 1024;
const MAX_TOMBSTONE_BYTES = 1024 * 1024;

const isDefined = <Value>(value: Value | undefined): value is Value => value !== undefined;

export class BucketContentResolver implements ContentResolver {
  private readonly reader: ContentReader;
  private readonly index: ContentIndex | undefined;
  private readonly options: CopyOptions;

  /** Without an `index`, `reader` must have one root. */
  constructor(reader: ContentReader, index: ContentIndex | undefined, options: CopyOptions) {
    this.reader = reader;
    this.index = index;
    this.options = options;
  }

  borrowOnlyFile<Result>(
    id: string,
    suffix: ContentSuffix,
    digest: unknown,
    use: BytesUser<Result>,
  ): Result | Promise<Result> {
    const files = this.locateFiles(id, suffix, digest);
    const isOnlyFile = files.length === 1 && !isGzipName(files[0].key);
    const bucket = isOnlyFile ? this.reader.roots[files[0].rootIndex].bucket : undefined;
    return bucket?.borrowObject ? bucket.borrowObject(files[0].key, use) : use(undefined);
  }

  findSide(receipt: ReceiptProjection, side: Side): Promise<ContentCopy[]> | undefined {
    if (hasNoContentFiles(receipt.decision)) return undefined;
    return this.readCopies(this.locateFiles(receipt.id, side, getRecordedDigest(receipt, side)), this.options);
  }

  findSaltKeys(id: string): Promise<Uint8Array[]> {
    return this.readSmallFiles(this.locateFiles(id, "salt-key"), MAX_SALT_KEY_BYTES);
  }

  findTombstones(id: string): Promise<Uint8Array[]> {
    return this.readSmallFiles(this.locateFiles(id, "tombstone"), MAX_TOMBSTONE_BYTES);
  }

  readonly findSubject = (subject: Subject): Promise<ContentCopy[]> => {
    if (this.index) {
      const { fileIndexes, isTentative } = this.index.findBySubject(subject);
      return this.readCopies(this.getSortedFiles(this.index, fileIndexes), { ...this.options, isTentative });
    }
    const key = getBaseName(subject.name ?? "");
    const files = parseKnownKey(key) ? [{ rootIndex: 0, key }] : [];
    return this.readCopies(files, { ...this.options, isTentative: key !== subject.name?.replace(/^(?:\.?\/)+/, "") });
  };

  private locateFiles(id: string, suffix: ContentSuffix, digest?: unknown): ContentFile[] {
    const { index } = this;
    if (index) return this.getSortedFiles(index, [...index.findById(id, [suffix]), ...index.findByDigest(digest)]);
    // An id becomes part of a key only if it cannot change the meaning of a path.
    return CONTENT_ID_PATTERN.test(id) ? [{ rootIndex: 0, key: `${id}.${suffix}` }] : [];
  }

  /** A listing may come in any order, and messages must not depend on it. */
  private getSortedFiles(index: ContentIndex, fileIndexes: number[]): ContentFile[] {
    if (fileIndexes.length === 1) return [index.getFile(fileIndexes[0])];
    const files = [...new Set(fileIndexes)].map((fileIndex) => index.getFile(fileIndex));
    return files.sort((a, b) => a.rootIndex - b.rootIndex || compareKeys(a.key, b.key));
  }

  private async readCopies(files: ContentFile[], options: CopyOptions): Promise<ContentCopy[]> {
    // The check refuses so many copies without opening any.
    if (files.length > MAX_COPY_COUNT) return files.map(({ key }) => ({ name: key, open: () => "" }));
    if (files.length === 1) return [await this.reader.readCopy(files[0], options)].filter(isDefined);
    return (await Promise.all(files.map((file) => this.reader.readCopy(file, options)))).filter(isDefined);
  }

  private async readSmallFiles(files: ContentFile[], maxBytes: number): Promise<Uint8Array[]> {
    return (await Promise.all(files.map((file) => this.reader.readSmallFile(file, maxBytes)))).filter(isDefined);
  }
}
