// `createFetch` under the real SDKs, with a directory store, a directory bucket and the `verify` command.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { openLedger } from "../../../src/index.ts";
import { createDirectoryBucket, folderStore } from "../../../src/node.ts";
import { createWorkspace, ISSUER } from "../../support/records.ts";
import { API_KEY, CLIENTS } from "./clients.ts";
import { COMPLETION, startMockModel, TOKENS } from "./mock-model.ts";

describe.each(Object.keys(CLIENTS))("%s", (clientName) => {
  async function createFixture() {
    const model = await startMockModel();
    onTestFinished(model.close);
    const workspace = createWorkspace();
    const [ledgerPath, contentPath] = [workspace.path("ledger"), workspace.path("content")];
    const store = folderStore(ledgerPath);
    const ledger = await openLedger(store, { signer: ISSUER.privateKey, content: createDirectoryBucket(contentPath) });
    const client = CLIENTS[clientName](model.url, ledger.createFetch({ agent: { id: "triage" } }));
    /** Closes the ledger, and expects the audit to pass. */
    const runAudit = async () => {
      await ledger.close();
      const lines = await text(store.read());
      expect(lines).not.toContain(API_KEY);
      const { status, stdout } = workspace.run("verify ledger --content content --public-key issuer.pub --json");
      expect(status, stdout).toBe(0);
      const receipts = lines
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
      const readContent = ({ id }, side) => readFileSync(`${contentPath}/${id}.${side}`, "utf8");
      const storedCalls = receipts
        .filter(({ decision }) => !decision.started_call)
        .map((receipt) => ({ input: readContent(receipt, "input"), output: readContent(receipt, "output") }));
      return { stdout, receipts, decisions: receipts.map(({ decision }) => decision), storedCalls };
    };
    const getServedCalls = () => model.calls.map(({ input, output }) => ({ input, output }));
    return { model, client, runAudit, getServedCalls, ledgerPath, contentPath };
  }

  test("a plain call has one receipt, and its exact bodies are stored", async () => {
    const { client, runAudit, getServedCalls } = await createFixture();
    expect(await client.complete("Is claim 101 covered?")).toBe(COMPLETION);
    const { receipts, storedCalls } = await runAudit();
    expect(receipts).toMatchObject([
      { model: { provider: "127.0.0.1", name: "large" }, decision: { type: "model_call", http_status: 200 } },
    ]);
    expect(storedCalls).toEqual(getServedCalls());
  });

  test("a streamed call has a start receipt and an end receipt", async () => {
    const { client, runAudit, getServedCalls } = await createFixture();
    const tokens = [];
    for await (const token of client.stream("Is claim 101 covered?")) tokens.push(token);
    const {
      receipts: [start, end],
      storedCalls,
      stdout,
    } = await runAudit();
    expect([tokens, storedCalls]).toEqual([TOKENS, getServedCalls()]);
    expect(start.decision.started_call).toEqual({ id: end.id, input_hash: end.decision.input_hash });
    expect(end.decision).not.toHaveProperty("output_truncated");
    expect(stdout).not.toContain("end-receipt-missing");
  });

  test.each([
    ["the caller aborts", ({ controller }) => controller.abort()],
    ["the model drops the connection", ({ model }) => model.calls[0].response.destroy()],
  ])("if %s, the delivered bytes are sealed as truncated", async (_title, interrupt) => {
    const { model, client, runAudit, getServedCalls } = await createFixture();
    const controller = new AbortController();
    const iterator = client.stream("stall", controller.signal)[Symbol.asyncIterator]();
    expect((await iterator.next()).value).toBe(TOKENS[0]);
    const disconnection = once(model.calls[0].response, "close");
    interrupt({ controller, model });
    await Promise.allSettled([iterator.next(), disconnection]);
    const { decisions, storedCalls } = await runAudit();
    expect(decisions).toMatchObject([{ type: "call_started" }, { output_truncated: true }]);
    expect(storedCalls).toEqual(getServedCalls());
  });

  test("each attempt of a retried call has its own receipt", async () => {
    const { client, runAudit, getServedCalls } = await createFixture();
    expect(await client.complete("flaky")).toBe(COMPLETION);
    const { decisions, storedCalls } = await runAudit();
    expect(decisions.map(({ http_status }) => http_status).sort()).toEqual([200, 429, 500]);
    expect(storedCalls).toEqual(expect.arrayContaining(getServedCalls()));
  });

  test("a failure of the ledger is an error that the SDK does not retry", async () => {
    const { model, ledgerPath } = await createFixture();
    const signer = () => Promise.reject(new Error("the signer is down"));
    const ledger = await openLedger(folderStore(ledgerPath), { signer, publicKey: ISSUER.publicPem });
    const client = CLIENTS[clientName](model.url, ledger.createFetch({ agent: { id: "triage" } }));
    await expect(client.complete("Is claim 101 covered?")).rejects.toThrow();
    expect(model.calls).toHaveLength(1);
  });

  test("a process that is killed in mid-stream leaves a start receipt, which the audit reports", async () => {
    const { model, runAudit, ledgerPath, contentPath } = await createFixture();
    const settings = JSON.stringify({
      client: clientName,
      url: model.url,
      ledgerPath,
      contentPath,
      signer: ISSUER.privatePem,
    });
    const child = spawn(process.execPath, ["--import", "tsx", "test/ledger/calls/streaming-process.ts", settings], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    expect(String((await once(child.stdout, "data"))[0])).toBe(`${TOKENS[0]}\n`);
    child.kill("SIGKILL");
    await once(child, "exit");
    const { decisions, stdout } = await runAudit();
    expect(decisions).toMatchObject([{ type: "call_started" }]);
    expect(stdout).toContain("end-receipt-missing");
  });
});
