// Records the digests of the sources, so that a report identifies the evidence that it covers.
import { EMPTY_BYTES, encodeUtf8 } from "../../core/bytes.ts";
import type { Digest } from "../../core/digest.ts";
import { createSha256 } from "../../hash/engine/dispatch.ts";
import type { Engine } from "../../hash/engine/engines.ts";
import type { Sha256 } from "../../hash/engine/sha256.ts";

export interface FileDigest {
  name: string;
  bytes: number;
  /** Of the bytes as they are stored. */
  digest: Digest;
}

/** One source as the user gave it. A directory's digest is that of a line `HEX  NAME` for each file that was read. */
export interface SourceDigest extends FileDigest {
  /** For a directory. */
  fileCount?: number;
  /** A directory's first files. */
  files?: FileDigest[];
}

const MAX_LISTED_FILE_COUNT = 200;

export function finishDigest(sha256: Sha256): Digest {
  sha256.write(EMPTY_BYTES, true);
  return `sha256:${sha256.hex}`;
}

export class Inventory {
  private readonly sources: SourceDigest[] = [];
  private directory: { name: string; bytes: number; fileCount: number; files: FileDigest[]; list: Sha256 } | undefined;

  private readonly engine: Engine;

  constructor(engine: Engine) {
    this.engine = engine;
  }

  createSha256(): Sha256 {
    return createSha256(this.engine);
  }

  /** `directory` is the source that the file was found in, if any, and `file.name` is then its key. */
  add(directory: string | undefined, file: FileDigest): void {
    if (directory !== this.directory?.name) this.finishDirectory();
    if (directory === undefined) {
      this.sources.push(file);
      return;
    }
    this.directory ??= { name: directory, bytes: 0, fileCount: 0, files: [], list: this.createSha256() };
    this.directory.bytes += file.bytes;
    if (this.directory.fileCount++ < MAX_LISTED_FILE_COUNT) this.directory.files.push(file);
    this.directory.list.write(encodeUtf8(`${file.digest.slice("sha256:".length)}  ${file.name}\n`), false);
  }

  finish(): SourceDigest[] {
    this.finishDirectory();
    return this.sources;
  }

  private finishDirectory(): void {
    if (!this.directory) return;
    const { list, ...directory } = this.directory;
    this.sources.push({ ...directory, digest: finishDigest(list) });
    this.directory = undefined;
  }
}
