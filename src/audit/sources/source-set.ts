// Lists the files to search for records. Content may lie among them. A name alone must not hide records, so a file that
// is named like content is only deferred: it is searched if no record references it.
import type { BucketEntry, ReadableBucket } from "../../buckets/bucket.ts";
import { ContainerBucket } from "../../buckets/container.ts";
import { compareKeys } from "../../buckets/keys.ts";
import type { Platform } from "../../buckets/platform.ts";
import { SEGMENT_PREFIX } from "../../log/layout.ts";
import type { Exclusion } from "../exclusion.ts";
import type { LogCheck } from "../log/log-check.ts";
import { ContentRoots } from "./content-roots.ts";
import type { FileRole } from "./evidence.ts";
import {
  assertUndamaged,
  BucketFile,
  type BucketInput,
  type ContentRoot,
  type FileInput,
  type Input,
} from "./input.ts";
import type { ContentLocation, UsedContentTest } from "./origin.ts";
import { findOwnFiles, isStagedKey, type OwnFileKind } from "./own-files.ts";

export interface SourceSetOptions {
  sources: readonly Input[];
  content: readonly Input[];
  /** The paths of the files that options name, which are not sources. */
  ownPaths?: ReadonlySet<string> | undefined;
  exclusion?: Exclusion | undefined;
  platform: Platform;
  signal?: AbortSignal | undefined;
}

export interface SourceFile {
  file: FileInput;
  role: FileRole;
  content?: ContentLocation | undefined;
  ownKind?: OwnFileKind | undefined;
  log?: LogCheck | undefined;
}

/** An archive, whose log decides which segments are read. */
export interface SourceArchive {
  parent: BucketInput;
  keyPrefix: string;
}

export type SourceItem = SourceFile | SourceArchive;

const SLASH = 0x2f;

/** Keeps each directory's files together, as its digest requires: "a/z" precedes "a.json". */
function comparePaths({ key: left }: BucketEntry, { key: right }: BucketEntry): number {
  return compareKeys(left, right, SLASH);
}

export class SourceSet {
  readonly options: SourceSetOptions;
  readonly contentRoots: ContentRoots;
  /** The top-level files and archives to read, in order. */
  readonly items: SourceItem[] = [];
  /** The top-level files, including the segments of archives. */
  readonly files: FileInput[] = [];
  private readonly deferred: { parent: BucketInput; keys: string[] }[] = [];
  /** A bucket that is both source and content is listed once. */
  private readonly listings = new WeakMap<ReadableBucket, BucketEntry[]>();

  constructor(options: SourceSetOptions) {
    this.options = options;
    const sourcePaths = options.sources.flatMap((input) => this.getPath(input) ?? []);
    this.contentRoots = new ContentRoots({ ...options, sourcePaths, listEntries: (input) => this.listEntries(input) });
  }

  get content(): ContentRoot[] {
    return this.contentRoots.roots;
  }

  /** Whether some content lies among the sources. */
  get isContentShared(): boolean {
    return this.contentRoots.isShared;
  }

  /** Undefined if a source is a pipe or a stream. */
  get totalBytes(): number | undefined {
    const total = this.files.reduce((sum, { size = Number.NaN }) => sum + size, 0);
    return Number.isNaN(total) ? undefined : total;
  }

  async open(): Promise<void> {
    await this.contentRoots.openInputs(this.options.content, (input) => this.getPath(input));
    for (const input of this.options.sources) {
      if (!("bucket" in input)) this.addNamedFile(input);
      else await this.addBucket({ ...input, path: this.getPath(input) });
    }
    // The reader reports the damage of a container that is a source too.
    for (const { bucket, path, nestedKeys } of this.content)
      if (nestedKeys.length === 0 && !(path && this.files.some((file) => file.path === path))) assertUndamaged(bucket);
  }

  close(): void {
    this.contentRoots.close();
  }

  /** Returns the items of a bucket or a container, and appends each file that they cover to `files`. */
  async listItems(parent: BucketInput, role: FileRole, files?: FileInput[]): Promise<SourceItem[]> {
    const { contentRoots } = this;
    const mayHoldContent =
      contentRoots.isShared && (!(parent.bucket instanceof ContainerBucket) || contentRoots.findContainer(parent.path));
    const [entries, deferredKeys] = [[] as BucketEntry[], [] as string[]];
    for (const entry of await this.listEntries(parent)) {
      const path = `${parent.path}/${entry.key}`;
      if (this.isOmitted(path, entry.key, parent.prefix + entry.key)) continue;
      if (mayHoldContent && contentRoots.isLikelyContent(path)) deferredKeys.push(entry.key);
      else entries.push(entry);
    }
    this.listings.delete(parent.bucket);
    if (deferredKeys.length > 0) this.deferred.push({ parent, keys: deferredKeys });

    const { kinds, archivePrefixes } = await findOwnFiles(parent, entries);
    const archives = new Map<BucketEntry, string>();
    for (const keyPrefix of archivePrefixes) archives.set({ key: keyPrefix + SEGMENT_PREFIX }, keyPrefix);
    const items: SourceItem[] = [];
    for (const entry of [...entries, ...archives.keys()].sort(comparePaths)) {
      const { key, size } = entry;
      const [keyPrefix, ownKind] = [archives.get(entry), kinds.size > 0 ? kinds.get(key) : undefined];
      if (keyPrefix !== undefined) items.push({ parent, keyPrefix });
      if (keyPrefix !== undefined || ownKind === "archive-metadata") continue;
      const file = new BucketFile(parent, key, size ?? parent.localFiles?.getSize(key));
      if (ownKind !== "ledger-metadata") files?.push(file);
      const content = mayHoldContent ? contentRoots.locateFile(file.path) : undefined;
      if (ownKind !== "archive-segment")
        items.push({ file, role: isStagedKey(key) ? "content" : role, content, ownKind });
    }
    return items;
  }

  /** Removes and returns the deferred files that no record references. */
  takeUnusedContent(isUsed: UsedContentTest): SourceFile[] {
    const unused: SourceFile[] = [];
    for (const { parent, keys } of this.deferred.splice(0)) {
      for (const key of keys) {
        const content = this.contentRoots.locateFile(`${parent.path}/${key}`) as ContentLocation;
        if (isUsed(content.rootIndex, content.key)) continue;
        unused.push({ file: new BucketFile(parent, key, parent.localFiles?.getSize(key)), role: "content", content });
      }
    }
    return unused;
  }

  /** Two buckets with no path overlap only if they are the same object. */
  private getPath(input: Input): string | undefined {
    if (input.path !== undefined || !("bucket" in input)) return input.path;
    const { sources, content } = this.options;
    return `\0${[...sources, ...content].findIndex((other) => "bucket" in other && other.bucket === input.bucket)}`;
  }

  private isOmitted(path: string, ...names: string[]): boolean {
    const { ownPaths, exclusion } = this.options;
    return Boolean(exclusion?.isExcluded(...names) || (ownPaths?.size && ownPaths.has(path)));
  }

  private addNamedFile(file: FileInput): void {
    if (file.path !== undefined && this.isOmitted(file.path, file.name)) return;
    const content = this.contentRoots.locateFile(file.path);
    if (content && this.contentRoots.isLikelyContent(file.path))
      this.deferred.push({ parent: this.content[content.rootIndex], keys: [content.key] });
    else {
      this.items.push({ file, role: file.isFound ? "found" : "named", content });
      this.files.push(file);
    }
  }

  private async addBucket(input: BucketInput): Promise<void> {
    // Beside other sources, an empty directory would go unnoticed.
    if ((await this.listEntries(input)).length === 0 && this.options.sources.length > 1)
      this.items.push({ file: { name: input.name, size: 0, open: () => [] }, role: "named" });
    for (const item of await this.listItems(input, "found", this.files)) this.items.push(item);
  }

  private async listEntries({ bucket }: BucketInput): Promise<BucketEntry[]> {
    let entries = this.listings.get(bucket);
    if (entries) return entries;
    entries = [];
    for await (const page of bucket.list({ signal: this.options.signal }))
      for (const entry of page) entries.push(entry);
    this.listings.set(bucket, entries);
    return entries;
  }
}

/** The caller closes the result. */
export async function openSourceSet(options: SourceSetOptions): Promise<SourceSet> {
  const set = new SourceSet(options);
  try {
    await set.open();
    return set;
  } catch (error) {
    set.close();
    throw error;
  }
}
