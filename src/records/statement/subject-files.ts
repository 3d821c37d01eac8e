// Hashes files with the algorithms that a Statement's subjects name.
import { sha384, sha512 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { EMPTY_BYTES, encodeUtf8, isBytes } from "../../core/bytes.ts";
import type { AsyncSha256, Content } from "../../core/stage.ts";
import { unwrapSource } from "../../hash/any-content.ts";
import { createAsyncSha256 } from "../../hash/engine/dispatch.ts";
import { getHostCapabilities } from "../../hash/engine/host.ts";
import { consumeSource, type StreamOptions } from "../../hash/streams.ts";
import type { ContentCopy } from "../copies.ts";

export interface Subject {
  name?: string | undefined;
  /** Hex digests by algorithm name. */
  digest: Record<string, string>;
}

export type SubjectHashOptions = Pick<StreamOptions, "engine" | "signal">;

/** The algorithms that files are compared by, each with the length of its digest in hex. */
export const SUBJECT_HEX_LENGTHS = { sha256: 64, sha384: 96, sha512: 128 };
type HashName = keyof typeof SUBJECT_HEX_LENGTHS;
export const SUBJECT_HASHES = /* @__PURE__ */ Object.keys(SUBJECT_HEX_LENGTHS) as HashName[];

/** The subjects' digests in lower case, under each algorithm that any of them has. */
export type SubjectDigests = Map<HashName, Set<string>>;

export function indexSubjects(subjects: readonly Subject[]): SubjectDigests {
  const digests: SubjectDigests = new Map();
  for (const name of SUBJECT_HASHES) {
    // A digest that is too long is truncated, since V8 hashes a very long string by its length alone.
    const values = subjects.flatMap(
      ({ digest }) => digest[name]?.slice(0, SUBJECT_HEX_LENGTHS[name] + 1).toLowerCase() ?? [],
    );
    if (values.length > 0) digests.set(name, new Set(values));
  }
  return digests;
}

function createHash(name: HashName, { engine = "auto" }: SubjectHashOptions): AsyncSha256 {
  if (name === "sha256") return createAsyncSha256(engine);
  const state = getHostCapabilities().nodeCrypto?.createHash(name) ?? { sha384, sha512 }[name].create();
  return {
    write: (chunk) => void state.update(chunk),
    get hex() {
      return bytesToHex(state.digest());
    },
  };
}

/** Computes the digests for all of `names` in one pass. */
function computeDigests(copy: ContentCopy, names: HashName[], options: SubjectHashOptions): Promise<string[]> {
  const hashes = names.map((name) => createHash(name, options));
  const consumer = {
    add(chunk: Content) {
      for (const hash of hashes) hash.write(isBytes(chunk) ? chunk : encodeUtf8(chunk), false);
      return hashes.find(({ drained }) => drained)?.drained;
    },
    digest() {
      for (const hash of hashes) hash.write(EMPTY_BYTES, true);
      return Promise.all(hashes.map(({ hex }) => hex));
    },
  };
  return consumeSource(unwrapSource(copy.open()), () => consumer, options.signal);
}

/** A file whose digests are computed on demand, each at most once. */
export class SubjectFile {
  readonly name: string;
  private readonly copy: ContentCopy;
  private readonly computesAllDigests: boolean;
  private readonly digests: Partial<Record<HashName, string>> = {};

  /** With `isReused`, a stream that cannot be reopened is hashed with every algorithm that a later subject may name. */
  constructor(copy: ContentCopy, isReused = false) {
    this.computesAllDigests = isReused && copy.isOneShot === true;
    this.name = copy.name;
    this.copy = copy;
  }

  /** Resolves to the file's hex digests, which include those of `names`. Calls must not overlap. */
  async loadDigests(names: HashName[], options: SubjectHashOptions): Promise<SubjectFile["digests"]> {
    const { digests } = this;
    const missingNames = (this.computesAllDigests ? SUBJECT_HASHES : names).filter((name) => !digests[name]);
    const hexDigests = missingNames.length > 0 ? await computeDigests(this.copy, missingNames, options) : [];
    for (const [index, name] of missingNames.entries()) digests[name] = hexDigests[index];
    return digests;
  }

  /** As in-toto specifies, any one of a subject's digests is sufficient. */
  async matchesAnySubject(subjects: SubjectDigests, options: SubjectHashOptions): Promise<boolean> {
    const names = [...subjects.keys()];
    const digests = await this.loadDigests(names, options);
    return names.some((name) => subjects.get(name)?.has(digests[name] as string));
  }
}
