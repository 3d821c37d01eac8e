// A ledger: one chain of receipts for each agent, each receipt durable before its caller sees it.
import type { Bucket } from "../buckets/bucket.ts";
import { addAbortCallback, raceWithSignal } from "../core/abort.ts";
import type { Digest } from "../core/digest.ts";
import { formatNumber } from "../core/display.ts";
import { createInvalidArgumentError, ReceiptHashError } from "../core/errors.ts";
import { checkPropertyNames } from "../core/options.ts";
import { checkEngine, type Engine } from "../hash/engine/engines.ts";
import { checkSecrets, type Secrets } from "../hash/profile/salt.ts";
import type { HashingProfile } from "../hash/profile/schema.ts";
import { hasMethod } from "../hash/sources.ts";
import { prepareSigner } from "../keys/signer.ts";
import { DRAFT_NAMES, type LedgerDraft } from "../records/receipt/draft.ts";
import {
  hashBufferedSides,
  resolveDraftSides,
  type SealContentSettings,
  saltSideProfile,
} from "../records/receipt/draft-content.ts";
import type { Receipt } from "../records/receipt/format.ts";
import { getReceiptKey, SEAL_OPTION_NAMES, type SealOptions } from "../records/receipt/seal.ts";
import { type ArchiveReceiptsOptions, type ArchiveResult, archiveReceipts } from "./archive/archiver.ts";
import { type CreateFetchOptions, createSealingFetch } from "./calls/fetch.ts";
import { type BeginReceipt, PendingReceipt, type StreamDraft } from "./calls/pending-receipt.ts";
import { createSealingStream, type SealingStream, type SealStreamOptions } from "./calls/sealing-stream.ts";
import { checkContentBucket } from "./content.ts";
import { type EraseOptions, eraseContent } from "./erasure.ts";
import { createBatchedLookup, IdLocks } from "./idempotency.ts";
import { DraftSealer, type LedgerContext } from "./sealer.ts";
import { limitRequests, type SignMessage } from "./signing.ts";
import { assertStoreMethods, checkLimit, type LedgerStore, wrapStoreError } from "./store.ts";
import { type VerifiedReceipt, verifyHead } from "./verify-stored.ts";
import { Writer } from "./writer.ts";

export interface LedgerOptions extends SealOptions {
  /** Where each receipt's input, output and salt key are stored. */
  content?: Bucket | undefined;
  /** How many calls may be in progress. Further ones are refused with `ledger-full`. By default 100,000. */
  maxWaiting?: number | undefined;
  /** How many milliseconds the signer has for each signature. By default 10,000. */
  signerTimeout?: number | undefined;
}

export interface AppendOptions {
  signal?: AbortSignal | undefined;
}

export interface Ledger {
  /**
   * Seals a draft as the next receipt of its agent's chain, and resolves once that receipt is durable. A retry with the
   * same `id` resolves to the stored receipt.
   */
  append(draft: LedgerDraft, options?: AppendOptions): Promise<Receipt>;
  /** Passes an output on, and seals it when it ends or is truncated. The stream closes once the receipt is durable. */
  sealStream(draft: StreamDraft, options?: SealStreamOptions): SealingStream;
  /** Returns a `fetch` that seals each model call, for the `fetch` option of an SDK. */
  createFetch(options: CreateFetchOptions): typeof fetch;
  /** Resolves to undefined if the store has no receipt with this id, or has pruned it. */
  getReceipt(id: string): Promise<Receipt | undefined>;
  /** Appends an erasure receipt, and then deletes the content of `id`. Repeat it if it fails. */
  eraseContent(id: string, options: EraseOptions): Promise<Receipt>;
  /** Adds the new receipts to the log in `archive`, and signs a checkpoint. */
  archiveReceipts(archive: Bucket, options: ArchiveReceiptsOptions): Promise<ArchiveResult>;
  /** The hash of each agent's newest durable receipt, by the agent's id. */
  heads(): Promise<Record<string, Digest>>;
  /** Refuses further writes, and waits for those in progress. */
  close(): Promise<void>;
}

/** Opening verifies only this many heads, to stay fast. Any other is verified before its chain is continued. */
const MAX_HEADS_VERIFIED_ON_OPEN = 100;

async function readHeads(store: LedgerStore, maxCount: number, engine: Engine): Promise<VerifiedReceipt[]> {
  const heads: VerifiedReceipt[] = [];
  try {
    for await (const text of store.newest()) if (heads.push(await verifyHead(text, engine)) === maxCount) break;
  } catch (error) {
    throw wrapStoreError(error);
  }
  return heads;
}

/** The profiles of sides that name none are presets, so there are at most six results to cache. */
function createDefaultSalter(secrets: Secrets): LedgerContext["saltSide"] {
  const cache = { input: new Map<HashingProfile, HashingProfile>(), output: new Map<HashingProfile, HashingProfile>() };
  return ({ name, profile, namesProfile }) => {
    if (namesProfile) return profile;
    if (!cache[name].has(profile)) cache[name].set(profile, saltSideProfile(profile, name, secrets));
    return cache[name].get(profile) as HashingProfile;
  };
}

function checkSignal(signal: AbortSignal | undefined): void {
  if (signal && !hasMethod(signal, "throwIfAborted")) throw createInvalidArgumentError("signal must be an AbortSignal");
  signal?.throwIfAborted();
}

/** Opens the ledger that a store holds, or starts one. */
export async function openLedger(store: LedgerStore, options: LedgerOptions): Promise<Ledger> {
  if (!hasMethod(store, "append") || !hasMethod(store, "newest"))
    throw createInvalidArgumentError("the store must have the methods append and newest, as folderStore(path) has");
  checkPropertyNames(options, [...SEAL_OPTION_NAMES, "content", "maxWaiting", "signerTimeout"], "the options");
  checkSecrets(options);
  const { content: bucket, roundIntegers, signal, maxWaiting = 100_000, signerTimeout = 10_000 } = options;
  checkSignal(signal);
  checkLimit(maxWaiting, "maxWaiting");
  checkLimit(signerTimeout, "signerTimeout");
  if (bucket !== undefined) {
    checkContentBucket(bucket, "content");
    assertStoreMethods(store, ["findReceipts"], "a ledger with a content bucket");
  }
  const engine = checkEngine(options.engine);
  const [salt, key] = [options.salt, options.key].map((secret) => secret && new Uint8Array(secret));
  const settings: SealContentSettings = { salt, key, engine, roundIntegers, signal };
  const isSignerFunction = typeof options.signer === "function";
  const signer = await prepareSigner(options);
  // A signer that cannot sign receipts is refused before the store is created.
  const publicKey = getReceiptKey(signer).spki;
  const heads = await raceWithSignal(readHeads(store, MAX_HEADS_VERIFIED_ON_OPEN, engine), signal);

  let activeCount = 0;
  let closed: Promise<void> | undefined;
  let onIdle: (() => void) | undefined;
  const limitedSigner = isSignerFunction ? limitRequests(signer, signerTimeout) : undefined;
  // The signing thread helps only if this one has other appends to work on.
  const signWithKey: SignMessage = async (message) =>
    signer.enqueueSignature && activeCount > 1 ? signer.enqueueSignature(message) : signer.sign(message);
  const sign = limitedSigner?.sign ?? signWithKey;
  const context: LedgerContext = {
    writer: new Writer(store, { sign, publicKey, engine }, heads),
    idLocks: new IdLocks(),
    bucket,
    findReceipt: createBatchedLookup(async (ids) => store.findReceipts?.(ids) ?? []),
    saltSide: createDefaultSalter(settings),
  };

  function releaseCall(): void {
    if (--activeCount > 0) return;
    limitedSigner?.abandonAll();
    onIdle?.();
  }

  /** Returns the call's settings, whose signal aborts with either `ownSignal` or the ledger's, and its release function. */
  function admitCall(ownSignal: AbortSignal | undefined, needsNewSignal = false): [SealContentSettings, () => void] {
    if (closed) throw createInvalidArgumentError("the ledger is closed");
    if (activeCount >= maxWaiting) {
      const reason = `${formatNumber(maxWaiting)} receipts are waiting already; try again later, or raise maxWaiting`;
      throw new ReceiptHashError("ledger-full", reason);
    }
    signal?.throwIfAborted();
    checkSignal(ownSignal);
    activeCount++;
    if (!needsNewSignal && !(ownSignal && signal))
      return [ownSignal ? { ...settings, signal: ownSignal } : settings, releaseCall];
    // Not AbortSignal.any, whose results Node keeps for as long as the ledger's signal lives.
    const controller = new AbortController();
    const cleanups = [ownSignal, signal].map(
      (source) => source && addAbortCallback(source, (reason) => controller.abort(reason)),
    );
    const release = (): void => {
      for (const cleanup of cleanups) cleanup?.();
      releaseCall();
    };
    return [{ ...settings, signal: controller.signal }, release];
  }

  const beginReceipt: BeginReceipt = (draft, ownSignal) => {
    const [callSettings, release] = admitCall(ownSignal, true);
    try {
      return new PendingReceipt(context, draft, callSettings, release);
    } catch (error) {
      release();
      throw error;
    }
  };

  return {
    async append(draft, callOptions) {
      checkPropertyNames(draft, DRAFT_NAMES, "a ledger's draft");
      if (callOptions !== undefined) checkPropertyNames(callOptions, ["signal"], "the options");
      const [callSettings, release] = admitCall(callOptions?.signal);
      try {
        const sealer = new DraftSealer(context, draft, resolveDraftSides(draft), callSettings);
        const hashing = hashBufferedSides(sealer.sides);
        if (hashing) await hashing;
        return await sealer.append();
      } finally {
        release();
      }
    },
    sealStream: (draft, callOptions) => createSealingStream(beginReceipt, draft, callOptions),
    createFetch: (callOptions) => createSealingFetch(beginReceipt, callOptions),
    async getReceipt(id) {
      assertStoreMethods(store, ["findReceipts"], "getReceipt");
      if (typeof id !== "string") throw createInvalidArgumentError("getReceipt takes an id, which is a string");
      const stored = await context.findReceipt(id, signal);
      return typeof stored === "string" ? JSON.parse(stored) : undefined;
    },
    async eraseContent(id, callOptions) {
      checkPropertyNames(callOptions, ["reason", "agent", "signal"], "the options");
      const [{ signal }, release] = admitCall(callOptions.signal);
      return eraseContent(store, context, id, { ...callOptions, signal }).finally(release);
    },
    async archiveReceipts(archive, callOptions) {
      const [{ signal }, release] = admitCall(callOptions?.signal);
      const checkpointSigner = { publicKey: signer.publicKey, sign: (text: string) => sign(text) };
      return archiveReceipts(store, checkpointSigner, archive, { engine, ...callOptions, signal }).finally(release);
    },
    async heads() {
      return Object.fromEntries((await readHeads(store, Infinity, engine)).map(({ agent, hash }) => [agent, hash]));
    },
    close() {
      closed ??= new Promise<void>((resolve) => {
        onIdle = resolve;
        if (activeCount === 0) resolve();
      }).then(() => context.writer.running);
      return closed;
    },
  };
}
