// The Worker that bench/ledger/workerd.ts times. Each request seals `count` receipts in a Durable Object.
import { type DurableStorage, durableObjectStore, type Ledger, openLedger } from "receipt-hash";
import { stringify } from "safe-stable-stringify";
import { computeSubtleDigest } from "../subtle-digest.ts";
import { buildBodyByHand, createDraftGenerator, type Draft } from "./drafts.ts";

const CALLERS = 256;
const encoder = new TextEncoder();

const digestOf = (text: string): Promise<string> => computeSubtleDigest(encoder.encode(text));

export class Timed {
  private readonly storage: DurableStorage;
  private ready: { keys: CryptoKeyPair; ledger: Ledger; next: () => Draft } | undefined;

  constructor({ storage }: { storage: DurableStorage }) {
    this.storage = storage;
  }

  async fetch(request: Request): Promise<Response> {
    const { contender, count, length } = await request.json();
    if (!this.ready) {
      const keys = (await crypto.subtle.generateKey("Ed25519", true, ["sign", "verify"])) as CryptoKeyPair;
      const ledger = await openLedger(durableObjectStore(this.storage), { signer: keys.privateKey });
      this.ready = { keys, ledger, next: createDraftGenerator({ length }) };
    }
    const { keys, ledger, next } = this.ready;
    let left = count;
    const append = async (): Promise<void> => {
      while (left-- > 0) await ledger.append(next());
    };
    if (contender === "ours") await Promise.all(Array.from({ length: CALLERS }, append));
    for (let previous: Parameters<typeof buildBodyByHand>[2]; left > 0; left--) {
      const draft = next();
      const digests = [await digestOf(draft.input.normalize("NFC")), await digestOf(stringify(draft.output))];
      const body = buildBodyByHand(draft, `STR-${crypto.randomUUID()}`, previous, digests);
      previous = { sequence: body.sequence, receipt_hash: await digestOf(stringify(body)) };
      const signature = await crypto.subtle.sign("Ed25519", keys.privateKey, encoder.encode(previous.receipt_hash));
      btoa(String.fromCharCode(...new Uint8Array(signature)));
    }
    return new Response();
  }
}

export default {
  fetch: (request: Request, env: { TIMED: { getByName(name: string): Timed } }): Promise<Response> =>
    env.TIMED.getByName("timed").fetch(request),
};
