// A model gateway. It forwards each prompt to DESTINATION, streams the response back, and seals both in a ledger.
import { DurableObject } from "cloudflare:workers";
import { createR2Bucket, durableObjectStore, importPrivateKey, type Ledger, openLedger } from "receipt-hash";

interface Env {
  /** The URL of the model's API. */
  DESTINATION: string;
  /** A secret: the bearer token for the model's API, if it needs one. */
  DESTINATION_TOKEN?: string;
  /** A secret: the PEM that `receipt-hash keygen` writes. */
  SIGNING_KEY: string;
  /** The log's name in its checkpoints. */
  LOG_ORIGIN: string;
  /** The URL of a time-stamping authority, if checkpoints should be timestamped. */
  TSA_URL?: string;
  CHAIN: DurableObjectNamespace<Chain>;
  EVIDENCE: R2Bucket;
}

const ARCHIVE_INTERVAL_MS = 10 * 60_000;
/** Keeps one alarm within a Worker's limits on CPU time and subrequests. */
const MAX_RECEIPTS_PER_ALARM = 20_000;
/** Archived receipts are pruned after this long, because a Durable Object stores at most 10 GB. */
const RETENTION_MS = 24 * 60 * 60_000;

function createErrorResponse(status: number, code: string, message: string): Response {
  return Response.json({ code, message }, { status });
}

function getContentType({ headers }: Request | Response): string {
  return headers.get("content-type") ?? "application/octet-stream";
}

/** Responses stream through this object because it outlives a client's connection, and can still seal what was sent. */
export class Chain extends DurableObject<Env> {
  private readonly store = durableObjectStore(this.ctx.storage);
  private readonly archive = createR2Bucket(this.env.EVIDENCE, { prefix: "archive" });
  private ledger!: Ledger;
  private sealingFetch!: typeof fetch;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    ctx.blockConcurrencyWhile(async () => {
      const signer = await importPrivateKey(env.SIGNING_KEY);
      const content = createR2Bucket(env.EVIDENCE, { prefix: "content" });
      this.ledger = await openLedger(this.store, { signer, content });
      this.sealingFetch = this.ledger.createFetch({ agent: { id: "model-gateway" } });
    });
  }

  override async fetch(request: Request): Promise<Response> {
    if (request.method === "POST") {
      const response = this.callModel(request);
      this.ctx.waitUntil(response);
      return response;
    }
    const route = `${request.method} ${new URL(request.url).pathname}`;
    if (route === "GET /heads") return Response.json(await this.ledger.heads());
    if (route === "GET /receipts")
      return new Response(this.store.read(), { headers: { "content-type": "application/jsonl" } });
    const checkpoint = route === "GET /checkpoint" && (await this.env.EVIDENCE.get("archive/checkpoint"));
    if (checkpoint) return new Response(checkpoint.body);
    return createErrorResponse(404, "not-found", "POST a prompt, or GET /receipts, /heads or /checkpoint");
  }

  override async alarm(): Promise<void> {
    // Scheduled first, so that a failed run is followed by another.
    await this.ctx.storage.setAlarm(Date.now() + ARCHIVE_INTERVAL_MS);
    const { addedCount } = await this.ledger.archiveReceipts(this.archive, {
      origin: this.env.LOG_ORIGIN,
      tsaUrl: this.env.TSA_URL,
      maxReceipts: MAX_RECEIPTS_PER_ALARM,
      pruneBefore: new Date(Date.now() - RETENTION_MS),
    });
    if (addedCount >= MAX_RECEIPTS_PER_ALARM) await this.ctx.storage.setAlarm(Date.now());
  }

  private async callModel(request: Request): Promise<Response> {
    const { DESTINATION, DESTINATION_TOKEN } = this.env;
    const headers = new Headers({ "content-type": getContentType(request) });
    if (DESTINATION_TOKEN) headers.set("authorization", `Bearer ${DESTINATION_TOKEN}`);
    const body = await request.arrayBuffer();
    if ((await this.ctx.storage.getAlarm()) === null) await this.ctx.storage.setAlarm(Date.now() + ARCHIVE_INTERVAL_MS);
    // If a redirect were followed, a login page could be sealed as the model's output.
    const response = await this.sealingFetch(DESTINATION, { method: "POST", headers, body, redirect: "manual" }).catch(
      console.error,
    );
    if (!response || (!response.ok && response.status < 400))
      return createErrorResponse(502, "not-delivered", "the model gave no response");
    // Older versions of workerd drop a returned body without cancelling it if the client has left. A pipe notices that.
    const { readable, writable } = new IdentityTransformStream();
    if (response.body) this.ctx.waitUntil(response.body.pipeTo(writable).catch(console.error));
    return new Response(response.body && readable, {
      status: response.status,
      headers: { "content-type": getContentType(response), "receipt-id": response.headers.get("receipt-id") ?? "" },
    });
  }
}

export default {
  fetch: (request: Request, env: Env): Promise<Response> => env.CHAIN.getByName("gateway").fetch(request),
};
