// Opens a directory or an S3 bucket of content. A directory gets a reader that is tuned for many small files.
import { constants, opendirSync } from "node:fs";
import type { BorrowableBucket } from "../../audit/content/reader.ts";
import type {
  BucketEntry,
  BucketGetOptions,
  BucketListOptions,
  BucketObject,
  ReadableBucket,
} from "../../buckets/bucket.ts";
import type { BytesUser } from "../../core/bytes.ts";
import { isS3Url, openBucket } from "../buckets/open.ts";
import { decodeFileName, hasRawBytes, toFileSystemPath } from "../file-names.ts";
import { readFileChunks, runFileOperation } from "../files.ts";
import { SmallFileReader } from "./small-files.ts";

const LIST_PAGE_LENGTH = 1024;

/** Its listing is unordered, and `get` trusts its key: the audit passes only listed keys and validated known keys. */
class ContentDirectory implements BorrowableBucket {
  readonly name: string;
  /** Handles whatever is not a small regular file, and reports errors. */
  private readonly bucket: ReadableBucket;
  private readonly isRawPath: boolean;
  private readonly smallFiles = new SmallFileReader();

  constructor(path: string) {
    this.name = path;
    this.isRawPath = hasRawBytes(path);
    this.bucket = openBucket(path);
  }

  borrowObject<Result>(key: string, use: BytesUser<Result>): Result | Promise<Result> {
    return this.smallFiles.borrowFile(this.getPath(key), use);
  }

  borrowChunks(key: string): AsyncIterable<Uint8Array> {
    return readFileChunks(`${this.name}/${key}`);
  }

  async get(key: string, options?: BucketGetOptions): Promise<BucketObject | undefined> {
    const body = options?.range ? undefined : await this.borrowObject(key, (bytes) => bytes && Buffer.from(bytes));
    return body ? { size: body.length, body } : this.bucket.get(key, options);
  }

  async *list(options?: BucketListOptions): AsyncGenerator<BucketEntry[]> {
    const path = toFileSystemPath(this.name);
    const directory = runFileOperation(this.name, () => opendirSync(path, { encoding: "latin1", bufferSize: 96 }));
    const otherNames = new Set<string>();
    const readPage = (): BucketEntry[] => {
      const page: BucketEntry[] = [];
      for (let entry = directory.readSync(); entry; entry = directory.readSync()) {
        const key = decodeFileName(entry.name);
        if (!entry.isFile()) otherNames.add(key);
        else if (page.push({ key }) === LIST_PAGE_LENGTH) break;
      }
      return page;
    };
    try {
      for (;;) {
        const page = runFileOperation(this.name, readPage);
        if (page.length === 0) break;
        yield page;
      }
    } finally {
      directory.closeSync();
    }
    if (otherNames.size === 0) return;
    for await (const page of this.bucket.list(options))
      yield page.filter(({ key }) => key.includes("/") || otherNames.has(key));
  }

  private getPath(key: string): string | Buffer {
    const path = `${this.name}/${key}`;
    return this.isRawPath || hasRawBytes(key) ? toFileSystemPath(path) : path;
  }
}

export function openContentBucket(location: string): ReadableBucket {
  // Windows lacks O_NOFOLLOW.
  return isS3Url(location) || !constants.O_NOFOLLOW ? openBucket(location) : new ContentDirectory(location);
}
