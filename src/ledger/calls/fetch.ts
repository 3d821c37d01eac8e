// A `fetch` that seals each model call: the request body as its input, and the response body as its output.
import { raceWithSignal } from "../../core/abort.ts";
import { decodeUtf8 } from "../../core/bytes.ts";
import { createInvalidArgumentError } from "../../core/errors.ts";
import { checkPropertyNames } from "../../core/options.ts";
import { copyJson } from "../../hash/json/copy.ts";
import { isObject } from "../../hash/json/values.ts";
import { extractIssuerMembers, type IssuerMembers, type LedgerDraft } from "../../records/receipt/draft.ts";
import type { BeginReceipt } from "./pending-receipt.ts";
import { sealResponse } from "./seal-response.ts";

/** A call that has ended, as `getCallMetadata` receives it. */
export interface ModelCall {
  /** The id of its receipt. */
  id: string;
  /** Its URL, method and headers. The body is `input`. */
  request: Request;
  /** Its status and headers. The body is `output`. */
  response: Response;
  input: Uint8Array;
  output: Uint8Array;
  isTruncated: boolean;
}

export interface CallMetadata {
  model?: object | undefined;
  metadata?: object | undefined;
}

export interface CreateFetchOptions {
  agent: LedgerDraft["agent"];
  /** By default `{ type: "model_call" }`. */
  decision?: LedgerDraft["decision"] | undefined;
  metadata?: object | undefined;
  /** Receives the request without its body. By default, true for a POST whose path does not end in `/token`. */
  shouldSeal?: ((request: Request) => boolean | Promise<boolean>) | undefined;
  /** Returns members to add to the receipt. With this option, each response is also kept in memory until it ends. */
  getCallMetadata?: ((call: ModelCall) => CallMetadata | undefined | Promise<CallMetadata | undefined>) | undefined;
  /** By default the global `fetch`. */
  fetch?: typeof fetch | undefined;
}

const MAX_MODEL_NAME_LENGTH = 256;
const MAX_CALL_METADATA_LENGTH = 64 * 1024;

/** SDKs send OAuth token exchanges through the same `fetch`, and those bodies are credentials. */
function isModelCall({ method, url }: Request): boolean {
  return method.toUpperCase() === "POST" && !/\/token\/?$/.test(new URL(url).pathname);
}

function findModelName(body: unknown, input: Uint8Array): string | undefined {
  try {
    const name = body instanceof FormData ? body.get("model") : JSON.parse(decodeUtf8(input)).model;
    return typeof name === "string" ? name.slice(0, MAX_MODEL_NAME_LENGTH).toWellFormed() : undefined;
  } catch {
    return undefined;
  }
}

/** A failure must not cost the call its receipt. Its message is not recorded, because it may quote the content. */
async function addCallMetadata(members: IssuerMembers, getAdditions: () => unknown): Promise<void> {
  try {
    const additions = copyJson((await getAdditions()) ?? {}) as CallMetadata;
    checkPropertyNames(additions, ["model", "metadata"], "the call's metadata");
    const { model = {}, metadata = {} } = additions;
    if (!isObject(model) || !isObject(metadata) || JSON.stringify(additions).length > MAX_CALL_METADATA_LENGTH)
      throw createInvalidArgumentError("the call's metadata is invalid or too large");
    members.model = { ...members.model, ...model };
    members.metadata = { ...members.metadata, ...metadata };
  } catch {
    members.metadata = { ...members.metadata, call_metadata_failed: true };
  }
}

export function createSealingFetch(begin: BeginReceipt, options: CreateFetchOptions): typeof fetch {
  checkPropertyNames(
    options,
    ["agent", "decision", "metadata", "shouldSeal", "getCallMetadata", "fetch"],
    "the options",
  );
  for (const name of ["shouldSeal", "getCallMetadata", "fetch"] as const)
    if (options[name] !== undefined && typeof options[name] !== "function")
      throw createInvalidArgumentError(`${name} must be a function`);
  // Read now, so that the result can replace the global `fetch` without calling itself.
  const { shouldSeal = isModelCall, getCallMetadata, fetch: sendRequest = globalThis.fetch } = options;
  const { agent, decision, metadata } = extractIssuerMembers({
    agent: options.agent,
    model: {},
    decision: options.decision ?? { type: "model_call" },
    metadata: options.metadata,
  });
  const reservedName = ["http_status", "output_truncated"].find((name) => name in decision);
  if (reservedName) throw createInvalidArgumentError(`decision.${reservedName} is set by createFetch`);

  return async (resource, init) => {
    const original = resource instanceof Request ? resource : undefined;
    const request = new Request(original?.url ?? resource, {
      method: init?.method ?? original?.method ?? "GET",
      headers: init?.headers ?? original?.headers ?? {},
    });
    if (!(await shouldSeal(request))) return sendRequest(resource, init);

    // Serialized once, so that the bytes that are sent are the bytes that are sealed, multipart boundaries included.
    const fullRequest = new Request(resource, init);
    const signal = init?.signal ?? original?.signal;
    const hasBody = fullRequest.body !== null;
    const input = new Uint8Array(await raceWithSignal(fullRequest.arrayBuffer(), signal));
    const bodyInit = hasBody && typeof init?.body !== "string" && { headers: fullRequest.headers, body: input };
    const model = { provider: new URL(request.url).hostname, name: findModelName(init?.body, input) };
    const pending = begin({ agent, model, decision, metadata, input }, signal);
    const { members } = pending;
    let response: Response;
    try {
      response = await sendRequest(resource, { ...init, ...bodyInit, signal: pending.signal });
    } catch (error) {
      // The input may have reached the model, and the content bucket, so the attempt is recorded.
      const receipt = pending.appendReceipt(true);
      pending.releaseAfter(receipt);
      await raceWithSignal(receipt, pending.signal).catch(() => {});
      throw error;
    }

    members.decision.http_status = response.status;
    const call = { id: members.id, request, response, input };
    return sealResponse(
      response,
      pending,
      getCallMetadata &&
        ((output, isTruncated) => addCallMetadata(members, () => getCallMetadata({ ...call, output, isTruncated }))),
    );
  };
}
