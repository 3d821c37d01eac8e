import { afterAll, expect, test } from "vitest";
import { computeSha256 } from "../support/common.ts";
import { Project, runInChromium } from "./harness.ts";

const project = new Project();
afterAll(() => project.remove());

const SCRIPT = `
  import { openLedger } from "receipt-hash";
  const { privateKey: signer } = await crypto.subtle.generateKey("Ed25519", true, ["sign", "verify"]);
  let newest;
  const append = async (_, extend) => void (newest = (await extend([newest])).at(-1)?.text ?? newest);
  const ledger = await openLedger({ append, async *newest() {} }, { signer });
  const draft = { agent: { id: "a" }, model: {}, decision: { type: "t" }, input: "" };

  let hostCalls = 0;
  const digest = crypto.subtle.digest.bind(crypto.subtle);
  crypto.subtle.digest = (...args) => (hostCalls++, digest(...args));
  const text = "x".repeat(1e5);
  const digests = [];
  for (const output of [text, { text }, new Response(text), new Uint8Array(4e7)]) {
    const appending = ledger.append({ ...draft, output });
    output.fill?.(1);
    digests.push((await appending).decision.output_hash);
  }

  const stream = ledger.sealStream(draft);
  const reader = new ReadableStream({ pull: (source) => source.enqueue("token") }).pipeThrough(stream).getReader();
  await reader.read();
  await reader.cancel();
  const { output_hash, output_truncated } = (await stream.receipt).decision;
  console.log(JSON.stringify({ digests, hostCalls, output_hash, output_truncated }));`;

test("in Chromium, a ledger hashes large content with the host's SHA-256, and seals a stream that is stopped", async () => {
  const text = "x".repeat(1e5);
  expect(await runInChromium(project.bundle(SCRIPT), "script-src 'self' 'wasm-unsafe-eval'")).toEqual({
    digests: [text, JSON.stringify({ text }), text, Buffer.alloc(4e7)].map((each) => computeSha256(each)),
    hostCalls: 4,
    output_hash: computeSha256("token"),
    output_truncated: true,
  });
});
