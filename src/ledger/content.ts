// The objects of one receipt in a content bucket: `ID.input`, `ID.output`, `ID.salt-key` and `ID.tombstone`.
import type { Bucket, BucketObject } from "../buckets/bucket.ts";
import { cancelBody, hasObject, readBody, readObject } from "../buckets/objects.ts";
import { areBytesEqual, isBytes } from "../core/bytes.ts";
import { createInvalidArgumentError, quoteText, ReceiptHashError } from "../core/errors.ts";
import { checkPropertyNames } from "../core/options.ts";
import { hashAnyContent } from "../hash/any-content.ts";
import { checkSecrets } from "../hash/profile/salt.ts";
import { hasMethod } from "../hash/sources.ts";
import { DRAFT_NAMES, extractIssuerMembers, type LedgerDraft } from "../records/receipt/draft.ts";
import {
  type DraftSide,
  hashBufferedSides,
  resolveDraftSides,
  type SealContentSettings,
  saltSideProfile,
  setSideProfile,
} from "../records/receipt/draft-content.ts";
import { CONTENT_ID_PATTERN } from "../records/receipt/events.ts";
import { recordStreamSide, snapshotSide } from "./side-recorder.ts";

const SALT_KEY_BYTES = 32;
/** The key comes first: without it, what a crash leaves cannot be linked to the receipt. */
export const ERASABLE_SUFFIXES = ["salt-key", "input", "output"];

export function checkContentBucket(bucket: Bucket, label: string): void {
  const missing = ["get", "put", "delete"].find((method) => !hasMethod(bucket, method));
  if (missing) throw createInvalidArgumentError(`${label} must be a Bucket, with the method ${missing}`);
}

export function checkContentId(id: string): void {
  if (typeof id === "string" && CONTENT_ID_PATTERN.test(id)) return;
  throw createInvalidArgumentError(
    `with a content bucket, an id must match [A-Za-z0-9_-]{1,200}, and ${quoteText(String(id))} does not`,
  );
}

export async function deleteContent(bucket: Bucket, id: string, signal?: AbortSignal): Promise<void> {
  for (const suffix of ERASABLE_SUFFIXES) await bucket.delete(`${id}.${suffix}`, { signal });
}

export class ReceiptContent {
  private readonly bucket: Bucket;
  private readonly id: string;
  private readonly settings: SealContentSettings;
  private readonly saltKey = crypto.getRandomValues(new Uint8Array(SALT_KEY_BYTES));
  /** The sides that are salted with the receipt's own key. */
  private readonly keyedSides: DraftSide[];
  /** The streamed sides whose key already had an object, which is compared once their digest is known. */
  private readonly existingSides: DraftSide[] = [];

  /** Takes a snapshot of each side, and sets its profile. */
  constructor(bucket: Bucket, id: string, sides: DraftSide[], settings: SealContentSettings) {
    checkContentId(id);
    this.bucket = bucket;
    this.id = id;
    this.settings = settings;
    for (const side of sides) {
      setSideProfile(side, side.profile, id, settings);
      snapshotSide(side);
    }
    this.keyedSides = sides.filter(({ digest, profile }) => !digest && profile.salt_mode === "none");
    this.applySaltKey(this.saltKey);
  }

  async readSaltKey(): Promise<Uint8Array | undefined> {
    const saltKey = await readObject(this.bucket, `${this.id}.salt-key`, {
      signal: this.settings.signal,
      maxBytes: 1024,
    });
    if (!saltKey) await this.assertNotErased();
    else if (saltKey.length !== SALT_KEY_BYTES) this.throwConflict("salt-key");
    return saltKey;
  }

  /**
   * Stores the new salt key, or adopts an existing one. Call it after `hashBufferedSides`, so that content that its
   * profile refuses leaves nothing in the bucket.
   */
  async claimSaltKey(): Promise<void> {
    const options = { ifAbsent: true, signal: this.settings.signal };
    if (this.keyedSides.length === 0 || (await this.bucket.put(`${this.id}.salt-key`, this.saltKey, options))) return;
    this.applySaltKey((await this.readSaltKey()) ?? this.throwConflict("salt-key"));
    await hashBufferedSides(this.keyedSides);
  }

  /** Stores `sides`, and hashes those that are streams. */
  async storeSides(sides: DraftSide[]): Promise<void> {
    // In order, so that of two racing drafts the one that loses the input cannot win the output.
    for (const side of sides) if (isBytes(side.content)) await this.putSide(side, side.content);
    // Two streams are read concurrently, since one may wait for the other.
    const results = sides.map((side) => side.isStream && recordStreamSide(side, (body) => this.putSide(side, body)));
    await Promise.allSettled(results);
    await Promise.all(results);
  }

  /** Never overwrites an object. */
  async putSide(side: DraftSide, body: BucketObject["body"]): Promise<void> {
    const [key, { signal }] = [`${this.id}.${side.name}`, side.options];
    if (await this.bucket.put(key, body, { ifAbsent: true, signal })) return;
    if (!isBytes(body)) return void this.existingSides.push(side);
    const object = await this.bucket.get(key, { signal });
    if (object?.size === body.length && areBytesEqual(await readBody(object.body), body)) return;
    if (object && object.size !== body.length) await cancelBody(object.body);
    this.throwConflict(side.name);
  }

  /** Call it after storing. It checks for a tombstone, and compares the objects that were already there. */
  async verifyStored(): Promise<void> {
    await this.assertNotErased();
    for (const { name, digest, profile, options } of this.existingSides) {
      const object = await this.bucket.get(`${this.id}.${name}`);
      const hashObject = async () => object && hashAnyContent(object.body, profile, options);
      const actual = await hashObject().catch((error) => (error.code === "unreadable" ? Promise.reject(error) : null));
      options.signal?.throwIfAborted();
      if (actual !== digest) this.throwConflict(name);
    }
  }

  async assertNotErased(): Promise<void> {
    if (await hasObject(this.bucket, `${this.id}.tombstone`)) await this.rejectAsErased();
  }

  /** Deletes whatever this writer stored after the erasure. */
  async rejectAsErased(): Promise<never> {
    await deleteContent(this.bucket, this.id);
    throw new ReceiptHashError("content-erased", `the content of ${quoteText(this.id)} has been erased`);
  }

  /** Stores everything of a draft whose buffered sides are hashed. */
  async storeDraft(sides: DraftSide[]): Promise<void> {
    await this.guardErasure(this.claimSaltKey().then(() => this.storeSides(sides)));
    await this.verifyStored();
  }

  /** If `operation` fails for an erased id, nothing that this writer stored remains. */
  guardErasure(operation: Promise<void>): Promise<void> {
    return operation.catch(async (error) => {
      await this.assertNotErased().catch((erased) => erased.code === "content-erased" && Promise.reject(erased));
      throw error;
    });
  }

  private applySaltKey(key: Uint8Array): void {
    for (const side of this.keyedSides) {
      setSideProfile(side, saltSideProfile(side.profile, side.name, { key }), this.id, { ...this.settings, key });
      side.digest = undefined;
    }
  }

  private throwConflict(suffix: string): never {
    const reason = `${this.bucket.name ?? "the bucket"} has other bytes under ${this.id}.${suffix}`;
    throw new ReceiptHashError("content-conflict", reason);
  }
}

/**
 * Hashes and stores a draft's content as a ledger with this bucket would. The result has the id, and digests in place
 * of content, so that only they need to reach the ledger.
 */
export async function storeContent(
  bucket: Bucket,
  draft: LedgerDraft,
  options: SealContentSettings = {},
): Promise<LedgerDraft> {
  checkContentBucket(bucket, "storeContent's first argument");
  checkPropertyNames(draft, DRAFT_NAMES, "a ledger's draft");
  checkPropertyNames(options, ["salt", "key", "engine", "roundIntegers", "signal"], "the options");
  checkSecrets(options);
  const members = extractIssuerMembers(draft);
  const sides = resolveDraftSides(draft);
  const content = new ReceiptContent(bucket, members.id, sides, options);
  await hashBufferedSides(sides);
  await content.storeDraft(sides);
  const [input, output] = sides;
  const profiles = { inputProfile: input.profile, outputProfile: output.profile };
  return { ...members, ...profiles, inputHash: input.digest, outputHash: output.digest };
}
