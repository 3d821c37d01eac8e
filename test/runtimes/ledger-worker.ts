// A Worker that runs the store contract's scenarios in a Durable Object. The path is /OBJECT/ACTION.
import { durableObjectStore, importPrivateKey, openLedger, sealReceipt } from "receipt-hash";
import { runJob } from "../ledger/killed-job.ts";
import { createDraft, runScenario } from "../ledger/scenarios.ts";

export class Subject {
  constructor(ctx) {
    this.ctx = ctx;
  }

  store() {
    return durableObjectStore(this.ctx.storage);
  }

  async fetch(request) {
    const action = new URL(request.url).pathname.split("/")[2];
    if (action === "lines") return new Response(this.store().read());
    const argument = await request.json();
    return Response.json(await this[action](argument).catch(({ code, message }) => ({ code, message })));
  }

  run({ scenario, keys }) {
    return runScenario(scenario, this.store(), keys);
  }

  async append({ keys, count = 1, agent, length = 0 }) {
    this.opening ??= importPrivateKey(keys.issuer).then((signer) => openLedger(this.store(), { signer }));
    const ledger = await this.opening;
    const metadata = { text: "x".repeat(length) };
    return Promise.all(Array.from({ length: count }, (_, n) => ledger.append({ ...createDraft(n, agent), metadata })));
  }

  /** Appends a draft under each of `ids` through a new ledger, and returns each sequence or error code. */
  async appendIds({ keys, ids }) {
    const ledger = await openLedger(this.store(), { signer: await importPrivateKey(keys.issuer) });
    const appendId = (id) => ledger.append({ ...createDraft(0, "triage"), id }).catch(({ code }) => code);
    return (await Promise.all(ids.map(appendId))).map((outcome) => outcome.sequence ?? outcome);
  }

  async getArchiveState() {
    return this.store().getArchiveState();
  }

  /** `ctx.abort` discards the object and its unsynced writes, as a crash does. */
  runJob({ keys, job }) {
    const { storage } = this.ctx;
    const bucket = {
      name: "storage",
      get: (key) => storage.get(key).then((body) => body && { size: body.length, body }),
      async put(key, body, { ifAbsent }) {
        if (ifAbsent && (await storage.get(key))) return false;
        await storage.put(key, body);
        await storage.sync();
        return true;
      },
      delete: (key) => storage.delete(key).then(() => storage.sync()),
    };
    return runJob(this.store(), bucket, keys.issuer, job, () => this.ctx.abort());
  }

  async listContent() {
    return [...(await this.ctx.storage.list())].map(([key, bytes]) => [key, [...bytes]]);
  }

  async execute({ sql }) {
    return this.ctx.storage.sql.exec(sql).toArray();
  }

  /** The digests of large content in each form, and how often the host's own SHA-256 was used. */
  async hashLarge({ keys, text }) {
    const { getWriter } = WritableStream.prototype;
    let hostCalls = 0;
    WritableStream.prototype.getWriter = function () {
      hostCalls += Number(this instanceof crypto.DigestStream);
      return getWriter.call(this);
    };
    const digest = crypto.subtle.digest.bind(crypto.subtle);
    crypto.subtle.digest = (...args) => {
      hostCalls++;
      return digest(...args);
    };
    const signer = await importPrivateKey(keys.issuer);
    const digests = [];
    for (const input of [text, new TextEncoder().encode(text), { text }, new Response(text)]) {
      const sealing = sealReceipt({ ...createDraft(0), input }, { signer });
      if (input instanceof Uint8Array) input.fill(0);
      digests.push((await sealing).decision.input_hash);
    }
    WritableStream.prototype.getWriter = getWriter;
    crypto.subtle.digest = digest;
    const used = new Response(text).body;
    const reader = used.getReader();
    await reader.read();
    reader.releaseLock();
    const refusal = await sealReceipt({ ...createDraft(0), input: used }, { signer }).catch(({ message }) => message);
    return { digests, hostCalls, refusal };
  }
}

export default {
  fetch: (request, env) => env.SUBJECT.getByName(new URL(request.url).pathname.split("/")[1]).fetch(request),
};
