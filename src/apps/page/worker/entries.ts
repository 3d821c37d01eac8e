// Lists the user's items, and the files inside them that may need a role of their own.
import { isContentName } from "../../../audit/content/names.ts";
import type { BucketInput, FileInput } from "../../../audit/sources/input.ts";
import { findOwnFiles } from "../../../audit/sources/own-files.ts";
import type { BucketEntry, ReadableBucket } from "../../../buckets/bucket.ts";
import { ByteReader } from "../../../buckets/byte-reader.ts";
import { type ContainerBucket, openContainerBucket } from "../../../buckets/container.ts";
import { detectContainerFormat, HEAD_SIZE, isGzip } from "../../../buckets/formats.ts";
import { decompressBody } from "../../../buckets/gzip.ts";
import { iterateBody } from "../../../buckets/objects.ts";
import { expectReceiptHashError } from "../../../core/errors.ts";
import { SystemResourceError } from "../../../core/read-errors.ts";
import { SubjectFile } from "../../../records/statement/subject-files.ts";
import { type DirectoryFiles, type InputItem, reportProgress } from "../messages.ts";
import type { Role } from "../roles.ts";
import { openBlob } from "./blobs.ts";
import type { Claim } from "./claims.ts";
import { guessRole, type RoleGuess } from "./detect-format.ts";
import { createDirectoryBucket } from "./directory-bucket.ts";
import { openRandomAccess, PAGE_PLATFORM } from "./platform.ts";

/** A key, a secret or a profile is never larger. */
const MAX_INSPECTED_BYTES = 256 * 1024;
/** For each directory or container. Past it, only files that are named like settings are inspected. */
const MAX_CHILD_COUNT = 200;
const MAX_NESTING_DEPTH = 2;
const SETTING_NAME = /key|pub|pem|jwk|salt|secret|head|checkpoint|\.crt$/i;
const CONTENT_GUESS: RoleGuess = { role: "content", isAmbiguous: true };

/** An item, or a file inside one. */
export class Entry {
  /** As it is displayed, and unique among the entries. */
  readonly name: string;
  /** Its key in `parent`, or else its name. */
  readonly key: string;
  readonly size: number;
  readonly parent: Entry | undefined;
  /** A file inside a container has neither of these. */
  readonly file: File | undefined;
  readonly directory: DirectoryFiles | undefined;
  /** Matching and the audit share it, so that a large subject is hashed once. */
  readonly subjectFile: SubjectFile;

  // Set by `listEntries`.
  guess = CONTENT_GUESS;
  /** For a tar or a zip. */
  container: ContainerBucket | undefined;
  readonly children: Entry[] = [];
  /** Whether it has files, other than content, that `children` lacks or that hold further records. */
  hasUnlistedFiles = false;
  /** Whether it has content files that `children` lacks. */
  hasUnlistedContent = false;

  // Set by `assignRoles`.
  /** Undefined if the user has to be asked. */
  role: Role | undefined;
  decidedBy: "user" | "digest" | "name" | "format" = "format";
  isTrusted = false;
  /** The claims that it is checked against, if its role is a side or a subject. */
  claims: Claim[] = [];
  /** The claims whose digest it has, whatever its role. */
  matches: Claim[] = [];
  /** If it may be a secret: the one that a profile commits to, or else every way to decode it. */
  secrets: Uint8Array[] = [];

  // Set by `assignRoles` and `loadSetting`. See FileRow.
  details: string[] = [];
  problem: string | undefined;
  /** The content of a key, a certificate, a profile or heads. */
  settingBytes: Uint8Array | undefined;

  constructor({ key, size = 0 }: BucketEntry, data: InputItem["data"] | undefined, parent?: Entry) {
    this.name = parent ? `${parent.name}${parent.container ? ":" : "/"}${key}` : key;
    this.key = key;
    this.size = size;
    this.parent = parent;
    if (data instanceof Map) this.directory = data;
    else this.file = data;
    this.subjectFile = new SubjectFile({ name: this.name, open: () => this.open() });
  }

  async *open(reportsProgress = true): AsyncGenerator<Uint8Array> {
    const body = this.file ? openBlob(this.file, reportsProgress) : (await this.parent?.container?.get(this.key))?.body;
    if (body) yield* iterateBody(body);
  }

  createFileInput(): FileInput {
    const { name, size, file, container } = this;
    // The audit reports its own progress through a source.
    const open = (): AsyncIterable<Uint8Array> => this.open(false);
    return { name, path: name, size, open, container, openRandomAccess: file && (() => openRandomAccess(file)) };
  }
}

/** For a `catch` block. The audit reports a corrupt file, so only an error of the browser ends the run here. */
export function ignoreCorruption(error: unknown): undefined {
  if (expectReceiptHashError(error) instanceof SystemResourceError) throw error;
}

async function listChildren(parent: Entry, bucket: ReadableBucket, depth: number): Promise<void> {
  const { directory, container, children } = parent;
  const createChild = (file: BucketEntry): Entry => new Entry(file, directory?.get(file.key), parent);
  const otherFiles: BucketEntry[] = [];
  for await (const page of bucket.list()) {
    for (const file of page) {
      if (!isContentName(file.key)) otherFiles.push(file);
      else if (children.length < MAX_CHILD_COUNT) children.push(createChild(file));
      else parent.hasUnlistedContent = true;
    }
  }
  const hasContentFiles = children.length > 0;
  const { kinds } = await findOwnFiles({ bucket } as BucketInput, otherFiles);
  const userFiles = otherFiles.filter(({ key }) => !kinds.get(key)?.endsWith("-metadata"));
  const inspectedFiles = userFiles
    .filter(({ key }, index) => index < MAX_CHILD_COUNT || SETTING_NAME.test(key))
    .slice(0, 2 * MAX_CHILD_COUNT);
  parent.hasUnlistedFiles = inspectedFiles.length < userFiles.length;

  let hasRecords = Boolean(directory ?? container?.damage);
  for (const child of inspectedFiles.map(createChild)) {
    children.push(child);
    await inspectFile(child, depth + 1);
    hasRecords ||= child.guess.role === "records";
    parent.hasUnlistedContent ||= child.guess.role === "archive";
    parent.hasUnlistedFiles ||= child.children.some(({ guess }) => guess.role === "records");
  }
  const role = hasContentFiles || parent.hasUnlistedContent ? "archive" : hasRecords ? "records" : "other";
  // Content may itself be a zip, as an office document is.
  parent.guess = role === "other" && isContentName(parent.key) ? CONTENT_GUESS : { role, isAmbiguous: !hasRecords };
}

async function inspectFile(entry: Entry, depth: number): Promise<void> {
  try {
    const stored = new ByteReader(entry.open());
    const isCompressed = isGzip(await stored.peek(HEAD_SIZE));
    const input = new ByteReader(decompressBody(stored, PAGE_PLATFORM));
    const head = (await input.peek(MAX_INSPECTED_BYTES)).subarray(0, MAX_INSPECTED_BYTES);
    if (!detectContainerFormat(head)) {
      entry.guess = await guessRole(entry.key, head, !isCompressed && entry.size <= MAX_INSPECTED_BYTES);
    } else if (depth <= MAX_NESTING_DEPTH) {
      entry.container = await openContainerBucket(entry.createFileInput(), PAGE_PLATFORM);
      await listChildren(entry, entry.container, depth);
    } else entry.guess = { role: "records" };
  } catch (error) {
    ignoreCorruption(error);
    entry.guess = { role: "records", isAmbiguous: true };
  }
}

/** Returns the items, each followed by its children. */
export async function listEntries(items: InputItem[]): Promise<Entry[]> {
  const entries: Entry[] = [];
  for (const { name, data } of items) {
    reportProgress(`Looking at ${name}`);
    const size = [...(data instanceof Map ? data.values() : [data])].reduce((sum, file) => sum + file.size, 0);
    const entry = new Entry({ key: name, size }, data);
    if (entry.directory) await listChildren(entry, createDirectoryBucket(entry.directory, name), 0);
    else await inspectFile(entry, 0);
    entries.push(entry, ...entry.children);
  }
  return entries;
}
