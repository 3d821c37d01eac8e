// What every store must survive. These run inside the store's own runtime, so they use only the web's APIs, and leave
// the assertions to contract.ts.
import { importPrivateKey, openLedger, sealReceipt } from "receipt-hash";
import { importReceipts, pruneStore } from "../../src/ledger/retention.ts";

export const createDraft = (number, agent = `agent-${number % 3}`) => ({
  agent: { id: agent },
  model: { name: "large" },
  decision: { type: "review" },
  metadata: { number },
  input: `input ${number}`,
  output: { number },
});

const createArray = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const hangForever = () => new Promise(() => {});

export const UNUSUAL_IDS = [
  "a\0b",
  "a\0c",
  "a",
  "A",
  "__proto__",
  "é",
  "e\u0301",
  "😀\n'\"\\,{}",
  "NULL",
  "x".repeat(9000),
];

const SCENARIOS = {
  async concurrentAppends({ open, appendAll }) {
    await appendAll(await open(), 2000);
  },

  async twoLedgers({ open, appendAll }) {
    const ledgers = await Promise.all([open(), open()]);
    await Promise.all(
      ledgers.map(async (ledger) => {
        for (let round = 0; round < 10; round++) await appendAll(ledger, 30);
      }),
    );
  },

  async signerOutOfOrder({ openWith, appendAll }) {
    await appendAll(await openWith((call) => sleep((call * 7) % 13)), 300);
  },

  async signerFailsOnce({ openWith, appendAll }) {
    await appendAll(await openWith((call) => call === 20 && Promise.reject(new Error("kms"))), 300);
  },

  async signerFailsOften({ openWith, appendAll }) {
    await appendAll(await openWith((call) => call % 10 === 0 && Promise.reject(new Error("kms"))), 300);
  },

  async signerHangs({ openWith, appendAll }) {
    await appendAll(await openWith((call) => call === 20 && hangForever(), { signerTimeout: 2000 }), 60);
  },

  async signerHangsUntilAborted({ openWith, appendAll, recordOutcome }) {
    const controller = new AbortController();
    const { promise: asked, resolve } = createDeferred();
    const ledger = await openWith((call) => call === 1 && hangForever(resolve()), { signerTimeout: 1e9 });
    const blocked = recordOutcome(ledger.append(createDraft(0), { signal: controller.signal }));
    await asked;
    // Another agent's chain is not blocked.
    await recordOutcome(ledger.append(createDraft(1)));
    const behind = appendAll(ledger, 30);
    controller.abort(new Error("aborted"));
    await Promise.all([blocked, behind]);
  },

  async badDrafts({ open, recordOutcome }) {
    const ledger = await open();
    const changes = [{}, { output: new Map() }, {}, { timestamp: "foo 1" }, { sequence: 2 }, {}];
    await Promise.all(changes.map((change) => recordOutcome(ledger.append({ ...createDraft(0), ...change }))));
  },

  /** Before it gives the heads, after it has the batch, and after the batch is durable. */
  async storeFails({ open, store, recordOutcome }) {
    let fault = "";
    const failAt = (moment) => (fault === moment ? Promise.reject(new Error("disk full")) : undefined);
    const flaky = {
      newest: () => store.newest(),
      async append(agents, extend) {
        await failAt("before");
        await store.append(agents, (newest) => extend(newest).then(async (batch) => (await failAt("during")) ?? batch));
        await failAt("after");
      },
    };
    const ledger = await open({}, flaky);
    for (fault of ["", "before", "", "during", "", "after", ""]) await recordOutcome(ledger.append(createDraft(0)));
  },

  async rotatedKey({ open, appendAll, keys }) {
    for (const pem of [keys.issuer, keys.successor]) {
      const ledger = await open({ signer: await importPrivateKey(pem) });
      await appendAll(ledger, 10);
      await ledger.close();
    }
  },

  async unusualText({ open, recordOutcome }) {
    const metadata = { nul: "\0", half: "\ud800", lines: "\n\r\u2028", 10: 1e21, 9: -0.1, long: "é".repeat(200_000) };
    for (const _ of [1, 2]) {
      const ledger = await open();
      await Promise.all(
        UNUSUAL_IDS.map((agent) => recordOutcome(ledger.append({ ...createDraft(0, agent), metadata }))),
      );
    }
  },

  async manyAgents({ open, recordOutcome }) {
    for (const _ of [1, 2]) {
      const ledger = await open();
      await Promise.all(
        createArray(1100, (number) => recordOutcome(ledger.append(createDraft(number, `user-${number}`)))),
      );
    }
  },

  async streams({ open, recordOutcome }) {
    const ledger = await open();
    for (const isStopped of [false, true]) {
      const stream = ledger.sealStream((({ output, ...draft }) => draft)(createDraft(0)));
      const reader = new Blob(["data: one\n\n"]).stream().pipeThrough(stream, { preventClose: isStopped }).getReader();
      await reader.read();
      await (isStopped ? reader.cancel() : reader.read());
      await recordOutcome(stream.receipt);
    }
  },

  async retries({ open, recordOutcome }) {
    const drafts = UNUSUAL_IDS.map((id, number) => ({ ...createDraft(number), id }));
    const first = await open();
    await Promise.all([...drafts, ...drafts].map((draft) => recordOutcome(first.append(draft))));
    const second = await open();
    const newDrafts = ["new-1", "new-2"].map((id) => ({ ...createDraft(0), id }));
    await Promise.all([newDrafts[0], ...drafts, newDrafts[1]].map((draft) => recordOutcome(second.append(draft))));
    for (const change of [{ input: "other" }, { agent: { id: "other" } }, { metadata: {} }])
      await recordOutcome(second.append({ ...drafts[0], ...change }));
    return Promise.all([...UNUSUAL_IDS, "unused"].map(async (id) => (await first.getReceipt(id)) ?? null));
  },

  async racingIds({ open, recordOutcome }) {
    const ledgers = [await open(), await open()];
    for (let round = 0; round < 10; round++) {
      const appendIds = (ledger, index) =>
        createArray(20, (n) =>
          recordOutcome(ledger.append({ ...createDraft(0, `racer-${index}`), id: `${round}-${n}` })),
        );
      await Promise.all(ledgers.flatMap(appendIds));
    }
  },

  async paging({ open, store, recordOutcome, acknowledged, appendAll }) {
    const result = { texts: [], missedCount: 0, maxPageLength: 0, states: [(await store.getArchiveState()) ?? null] };
    let cursor: string | undefined;
    const readNewPages = async () => {
      const durable = acknowledged.map(({ id }) => id);
      for await (const page of store.readPages(cursor)) {
        result.texts.push(...page.texts);
        result.maxPageLength = Math.max(result.maxPageLength, page.texts.length);
        cursor = page.cursor;
      }
      const readIds = new Set(result.texts.map((text) => JSON.parse(text).id));
      result.missedCount += durable.filter((id) => !readIds.has(id)).length;
    };
    await readNewPages();
    await appendAll(await open(), 1100);
    let writerCount = 2;
    const writing = createArray(2, async (index) => {
      const ledger = await open();
      for (let n = 0; n < 60; n++) await recordOutcome(ledger.append(createDraft(n, `writer-${index}-${n % 2}`)));
    }).map((promise) => promise.finally(() => writerCount--));
    while (writerCount > 0) await readNewPages().then(() => sleep(1));
    await Promise.all(writing);
    await readNewPages();
    for (const state of ["first", 'second "é"\n']) {
      await store.setArchiveState(state);
      result.states.push(await store.getArchiveState());
    }
    return result;
  },

  async largePages({ open, store }) {
    const ledger = await open();
    await Promise.all(
      createArray(12, (n) => ledger.append({ ...createDraft(n), metadata: { text: "x".repeat(9e5) } })),
    );
    const result = { receiptCount: 0, maxPageBytes: 0 };
    for await (const { texts } of store.readPages()) {
      result.receiptCount += texts.length;
      result.maxPageBytes = Math.max(result.maxPageBytes, texts.join().length);
    }
    const reader = store.read().getReader();
    for (let next = await reader.read(); !next.done; next = await reader.read())
      result.maxPageBytes = Math.max(result.maxPageBytes, next.value.length);
    return result;
  },

  /** Each id starts with its agent's. Only b2 is recent, and d's chain is not archived. */
  async pruning({ open, store, recordOutcome }) {
    const ledger = await open();
    const append = async (ids, target = ledger) => {
      for (const id of ids.split(" ")) {
        const timestamp = id === "b2" ? "2030-01-01T00:00:00Z" : "2020-01-01T00:00:00Z";
        await recordOutcome(target.append({ ...createDraft(0, id[0]), id, timestamp }));
      }
    };
    const readIds = async (cursor) => {
      const ids = [];
      for await (const page of store.readPages(cursor)) {
        ids.push(...page.texts.map((text) => JSON.parse(text).id));
        cursor = page.cursor;
      }
      return { ids: ids.sort(), cursor };
    };
    await append("a1 b1 c1 d1 a2 b2 d2 b3 a3 b4 e1");
    const { cursor } = await readIds();
    await append("a4 a5");
    const prune = () =>
      pruneStore(store, { cursor, before: new Date("2025"), isArchived: ({ agent }) => agent !== "d" });
    const result = {
      prunedCounts: [await prune(), await prune()],
      remaining: (await readIds()).ids,
      afterCursor: (await readIds(cursor)).ids,
      found: [(await store.findReceipts(["a1"]))[0], (await ledger.getReceipt("a1")) ?? null],
    };
    await append("a1 b2 a6");
    await append("b1 c2", await open());
    return result;
  },

  async importing({ open, store, keys }) {
    const signer = await importPrivateKey(keys.issuer);
    const sealChain = async (ids) => {
      const chain = [];
      for (const id of ids)
        chain.push(await sealReceipt({ ...createDraft(0), id, previous: chain.at(-1) }, { signer }));
      return chain.map((receipt) => JSON.stringify(receipt));
    };
    const texts = await sealChain(["a", "repeated", "repeated", "b", "repeated"]);
    const counts = [];
    for (const page of [texts.slice(0, 2), texts, texts.slice(0, 3)]) counts.push(await importReceipts(store, page));
    const forkError = await importReceipts(store, await sealChain([..."uvwxyz"])).catch(({ message }) => message);
    const ledger = await open();
    const [first, next] = [await ledger.getReceipt("repeated"), await ledger.append(createDraft(0))];
    return { counts, forkError, firstSequence: first.sequence, nextSequence: next.sequence };
  },

  async alteredHead({ open, store, recordOutcome }) {
    await recordOutcome((await open()).append(createDraft(0)));
    await store.append(["agent-0"], async ([text]) => [
      { agent: "agent-0", sequence: 2, text: text.replace('"sequence":1', '"sequence":2') },
    ]);
    await recordOutcome(open());
  },
};

function createDeferred() {
  const deferred = {};
  deferred.promise = new Promise((resolve) => Object.assign(deferred, { resolve }));
  return deferred;
}

/** `keys` holds PEM: the private keys `issuer` and `successor`, and the issuer's `publicKey`. */
export async function runScenario(name, store, keys) {
  const signer = await importPrivateKey(keys.issuer);
  const [acknowledged, errors, ledgers] = [[], [], []];
  const recordOutcome = (appending) =>
    appending.then(
      (receipt) => acknowledged.push(receipt),
      (error) => errors.push(error.code ?? error.message),
    );
  const open = async (options = {}, on = store) => {
    const ledger = await openLedger(on, { signer, ...options });
    ledgers.push(ledger);
    return ledger;
  };
  /** With a signing function, which first waits for `before`, given the call's number. */
  const openWith = (before, options = {}) => {
    let calls = 0;
    const remote = async (message) => {
      await before(++calls);
      return crypto.subtle.sign("Ed25519", signer, message);
    };
    return open({ signer: remote, publicKey: keys.publicKey, ...options });
  };
  const appendAll = (ledger, count) =>
    Promise.all(createArray(count, (number) => recordOutcome(ledger.append(createDraft(number)))));

  const result = await SCENARIOS[name]({ store, keys, acknowledged, open, openWith, appendAll, recordOutcome });
  await Promise.all(ledgers.map((ledger) => ledger.close()));
  const heads = await ledgers[0].heads().then(Object.entries, (error) => error.code);
  return { acknowledged, errors, heads, result };
}
