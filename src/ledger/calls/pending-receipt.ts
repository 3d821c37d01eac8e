// A receipt whose output is still being produced. It hashes and stores that output, which may stop at any byte.
import { expectReceiptHashError } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { getProfileSteps } from "../../hash/config.ts";
import { createProfile } from "../../hash/profile/presets.ts";
import type { StreamHasher } from "../../hash/streams.ts";
import {
  DRAFT_NAMES,
  extractIssuerMembers,
  type IssuerMembers,
  type LedgerDraft,
} from "../../records/receipt/draft.ts";
import {
  createPresetWithSameSalt,
  createSideHasher,
  hashBufferedSides,
  hashStreamSides,
  resolveDraftSide,
  type SealContentSettings,
  throwSideError,
} from "../../records/receipt/draft-content.ts";
import { deriveStartReceiptId } from "../../records/receipt/events.ts";
import { createInvalidReceiptError, type Receipt } from "../../records/receipt/format.ts";
import type { ReceiptContent } from "../content.ts";
import { adoptStoredProfile, matchStoredMembers, matchStoredSide, parseStoredReceipt } from "../idempotency.ts";
import { appendEvent, DraftSealer, type LedgerContext } from "../sealer.ts";
import { SideRecorder, type StoreBody } from "../side-recorder.ts";

export type StreamDraft = Omit<LedgerDraft, "output" | "outputHash">;

/** Throws at once if the draft is invalid, or the ledger is full, closed or aborted. */
export type BeginReceipt = (draft: StreamDraft, signal: AbortSignal | undefined) => PendingReceipt;

const STREAM_DRAFT_NAMES = /* @__PURE__ */ DRAFT_NAMES.filter((name) => name !== "output" && name !== "outputHash");

export class PendingReceipt {
  /** The caller may add to `model`, `metadata` and `decision` until it calls `appendReceipt`. */
  readonly members: IssuerMembers;
  /** Aborts with the call's signal or the ledger's. The caller must then end the output. */
  readonly signal: AbortSignal;
  /** Resolves once the input is hashed and stored. */
  readonly inputStored: Promise<unknown>;
  /** `add` may be called once this has resolved. */
  ready: Promise<unknown> | undefined;
  private readonly ledger: LedgerContext;
  private readonly sealer: DraftSealer;
  private readonly release: () => void;
  private recorder!: SideRecorder;
  /** Half a character or half a JSON document has no digest under its profile, so it is sealed as `binary`. */
  private binaryHasher: StreamHasher | undefined;

  /** Unless this throws, the caller must call `releaseAfter`. `settings` must have a signal. */
  constructor(ledger: LedgerContext, draft: StreamDraft, settings: SealContentSettings, release: () => void) {
    checkPropertyNames(draft, STREAM_DRAFT_NAMES, "a stream's draft");
    const input = resolveDraftSide(draft, "input");
    const [profile, namesProfile] = [createProfile(draft.outputProfile ?? "binary"), Boolean(draft.outputProfile)];
    const sides = [input, { name: "output", profile, namesProfile, isStream: true, options: {} } as const];
    this.ledger = ledger;
    this.release = release;
    this.signal = settings.signal as AbortSignal;
    // Delivered output must be recorded, so the signal stops only an input that is a stream, which could stall.
    this.sealer = new DraftSealer(ledger, draft, sides, input.isStream ? settings : { ...settings, signal: undefined });
    const { members, content } = this.sealer;
    this.members = members;
    if ("output_truncated" in members.decision)
      throw createInvalidReceiptError("decision.output_truncated is set by the ledger");
    const hashing = hashBufferedSides(sides);
    if (content) {
      const isRetry = this.prepareContent(content, hashing, settings);
      this.inputStored = isRetry.then((isStored) =>
        isStored ? undefined : content.guardErasure(content.storeSides([input])),
      );
      this.setReady(isRetry);
    } else {
      this.startOutput();
      this.inputStored = Promise.all([hashing, hashStreamSides([input])]);
    }
    // The caller may fail for another reason before it awaits this.
    this.inputStored.catch(() => {});
  }

  /** Delays `ready` until the start receipt is durable. */
  appendStartReceipt(): void {
    this.setReady(
      this.inputStored.then(() => {
        const { id, agent, model, timestamp } = this.members;
        const decision = { type: "call_started" };
        const members = extractIssuerMembers({ id: deriveStartReceiptId(id), agent, model, timestamp, decision });
        members.decision.started_call = { id, input_hash: this.sealer.sides[0].digest };
        return appendEvent(this.ledger, members, async (stored) => matchStoredMembers(stored, members));
      }),
    );
  }

  /** If this returns a promise, await it before the next call. */
  add(bytes: Uint8Array): Promise<unknown> | undefined {
    try {
      const recording = this.recorder.add(bytes);
      const hashing = this.binaryHasher?.add(bytes);
      return hashing ? Promise.all([recording, hashing]) : recording;
    } catch (error) {
      throwSideError("output", error);
    }
  }

  async appendReceipt(isTruncated: boolean): Promise<Receipt> {
    await this.ready;
    const { sealer, members, binaryHasher } = this;
    const output = sealer.sides[1];
    // The digest comes first, so that an output that its profile refuses is not stored.
    output.digest = await this.recorder.hasher.digest().catch((error) => {
      if (!isTruncated || !binaryHasher) throwSideError("output", error);
      expectReceiptHashError(error);
      output.profile = createPresetWithSameSalt("binary", output.profile);
      return binaryHasher.digest();
    });
    await this.recorder.finishUpload();
    await this.inputStored;
    await sealer.content?.verifyStored();
    if (isTruncated) members.decision.output_truncated = true;
    return this.ledger.idLocks.run(members.id, undefined, () => sealer.commit(undefined));
  }

  /** Until `outcome` settles, the receipt counts towards `maxWaiting`, and `close` waits for it. */
  releaseAfter(outcome: Promise<unknown>): void {
    outcome.catch((error) => this.recorder?.abort(error)).then(this.release);
  }

  private setReady(ready: Promise<unknown>): void {
    // It may reject before anything awaits it.
    ready.catch(() => {});
    this.ready = ready;
  }

  /** Fixes both profiles. Resolves to true if the id has a receipt, whose content is not stored again. */
  private async prepareContent(content: ReceiptContent, hashing: unknown, settings: SealContentSettings) {
    const { sealer } = this;
    const [input, output] = sealer.sides;
    const [stored] = await Promise.all([sealer.findStored(), sealer.isIdGiven && content.assertNotErased(), hashing]);
    if (stored) {
      const [receipt, saltKey] = [parseStoredReceipt(this.members.id, stored), await content.readSaltKey()];
      await matchStoredSide(input, receipt, saltKey, settings);
      adoptStoredProfile(output, receipt, saltKey, settings);
    } else await content.guardErasure(content.claimSaltKey());
    this.startOutput(stored ? undefined : (body) => content.guardErasure(content.putSide(output, body)));
    return Boolean(stored);
  }

  private startOutput(store?: StoreBody): void {
    const output = this.sealer.sides[1];
    output.options.signal = undefined;
    this.recorder = new SideRecorder(output, store);
    if (getProfileSteps(output.profile) !== 0)
      this.binaryHasher = createSideHasher({ ...output, profile: createPresetWithSameSalt("binary", output.profile) });
  }
}
