// Needs POSTGRES_URL: a database in which it may create and drop schemas, roles and databases.

import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import pg from "pg";
import { openLedger, postgresStore } from "receipt-hash";
import { stringify } from "safe-stable-stringify";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import {
  createNodeJobRunner,
  expectFormat2Sample,
  expectValidLedger,
  KEYS,
  startNodeWriter,
  testStoreContract,
  waitForProgress,
  waitUntil,
} from "../ledger/contract.ts";
import { createDraft, runScenario } from "../ledger/scenarios.ts";
import { createChain, createWorkspace, ISSUER, parseJsonOutput } from "../support/records.ts";

const url = process.env.POSTGRES_URL;
if (!url) throw new Error("Set POSTGRES_URL to a database that the tests may use");
const schema = `test_${process.pid}`;
const createPool = (options = "") =>
  new pg.Pool({ connectionString: url, options: `-c search_path=${schema} ${options}` });
const pool = createPool();
const signer = ISSUER.privateKey;
let tables = 0;

beforeAll(() => pool.query(`CREATE SCHEMA ${schema}`));
afterAll(async () => {
  await pool.query(`DROP SCHEMA ${schema} CASCADE; DROP ROLE IF EXISTS ${schema}`);
  await pool.end();
});

function createFixture(table = `${schema}.ledger_${++tables}`) {
  const store = (options = {}, on = pool) => postgresStore(on, { table, ...options });
  return {
    table,
    store,
    run: (scenario) => runScenario(scenario, store(), KEYS),
    readLines: () => new Response(store().read()).text(),
    ...createNodeJobRunner({ url, table }, store),
    startWriter: async () => startNodeWriter({ url, table }),
  };
}

describe("the store contract", () => testStoreContract(() => createFixture()));

test("connections that are terminated repeatedly", async () => {
  const fixture = createFixture();
  const writers = [await fixture.startWriter(), await fixture.startWriter()];
  for (let round = 0; round < 15; round++) {
    await waitForProgress(...writers);
    await pool.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = $1", [
      fixture.table,
    ]);
  }
  await waitForProgress(...writers);
  await Promise.all(writers.map((writer) => writer.kill()));
  expect(writers.flatMap(({ errors }) => errors)).toContainEqual(
    expect.stringMatching(/^store-failed: .*(?:onnection|queryable)/),
  );
  await expectValidLedger(
    fixture,
    writers.flatMap(({ acknowledged }) => acknowledged),
  );
});

test("a writer that stalls in its transaction is disconnected, and what it then writes is not stored", async () => {
  const fixture = createFixture();
  const ledger = await openLedger(fixture.store(), { signer });
  let resume = null;
  const stalled = fixture.store({ lockTimeout: 2000 }).append(
    ["a"],
    () =>
      new Promise((resolve) => {
        resume = resolve;
      }),
  );
  await waitUntil(() => resume);
  const { receipt_hash } = await ledger.append(createDraft(0, "a"));
  resume([{ agent: "a", sequence: 2, text: "{}" }]);
  await expect(stalled).rejects.toThrow();
  expect((await expectValidLedger(fixture, [receipt_hash])).receipts).toHaveLength(1);
});

test("a writer that waits too long gets a clear error", async () => {
  const fixture = createFixture();
  const ledger = await openLedger(fixture.store({ lockTimeout: 500 }), { signer });
  await fixture.store().append(["a"], async () => {
    await expect(ledger.append(createDraft(0, "a"))).rejects.toMatchObject({ code: "ledger-busy" });
    return [];
  });
});

test("a full disk rejects the batch, and the chain continues afterwards", async () => {
  const fixture = createFixture();
  const ledger = await openLedger(fixture.store(), { signer });
  await pool.query(`CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
    CREATE TRIGGER no_space BEFORE INSERT ON ${fixture.table} FOR EACH ROW EXECUTE FUNCTION no_space()`);
  await expect(ledger.append(createDraft(0))).rejects.toMatchObject({ code: "store-failed", cause: { code: "53100" } });
  await pool.query("DROP FUNCTION no_space CASCADE");
  expect((await ledger.append(createDraft(0))).sequence).toBe(1);
});

test("many can create the table at once, and a role that may only read and insert can use it", async () => {
  const fixture = createFixture();
  await Promise.all(Array.from({ length: 8 }, () => openLedger(fixture.store(), { signer })));
  await pool.query(`CREATE ROLE ${schema}; GRANT USAGE ON SCHEMA ${schema} TO ${schema};
    GRANT SELECT, INSERT ON ${fixture.table} TO ${schema}`);
  const limited = createPool(`-c role=${schema} -c default_transaction_isolation=serializable`);
  const ledger = await openLedger(fixture.store({}, limited), { signer });
  expect((await ledger.append(createDraft(0))).sequence).toBe(1);
  await limited.end();
});

test("a table in format 1 opens, continues and verifies; a later format is refused", async () => {
  await pool.query(readFileSync("test/fixtures/ledger-v1/postgres.sql", "utf8"));
  const ledger = await openLedger(postgresStore(pool), { signer });
  expect((await ledger.append(createDraft(0, "triage"))).sequence).toBe(3);
  await expectValidLedger(createFixture("receipt_ledger"), []);
  await pool.query("UPDATE receipt_ledger SET format = 3 WHERE sequence = 3");
  await expect(ledger.append(createDraft(0, "triage"))).rejects.toThrow("has format 3");
});

test("what is not a pool, and a name that would need quoting, are refused", () => {
  for (const notPool of [url, new pg.Client()]) expect(() => postgresStore(notPool)).toThrow("takes a Pool");
  expect(() => postgresStore(pool, { table: 'a"; --' })).toThrow("schema.name");
});

describe("a table in format 1", () => {
  const ids = ["plain", "repeated", 'quote" \\u0000 \0 \n é😀', "repeated", "x".repeat(9000), "\\"];
  const chain = createChain(ids.length, (sequence) => ({ id: ids[sequence - 1], metadata: { id: "\0\ud800\\" } }));

  async function createFormat1Table() {
    const fixture = createFixture();
    await pool.query(`CREATE TABLE ${fixture.table} (agent text COLLATE "C" NOT NULL, sequence bigint NOT NULL,
      format smallint NOT NULL, receipt text NOT NULL, PRIMARY KEY (agent, sequence))`);
    // In reverse, as space that vacuum freed can leave them.
    for (const receipt of chain.toReversed()) {
      const values = [receipt.agent.id, receipt.sequence, stringify(receipt)];
      await pool.query(`INSERT INTO ${fixture.table} VALUES ($1, $2, 1, $3)`, values);
    }
    return fixture;
  }

  async function expectMigrated(store) {
    const ledger = await openLedger(store, { signer });
    expect(await Promise.all(ids.map((id) => ledger.getReceipt(id)))).toEqual(ids.map((id) => chain[ids.indexOf(id)]));
    await ledger.append(createDraft(0, "agent-1"));
    const { texts } = (await store.readPages().next()).value;
    expect(texts.map((text) => JSON.parse(text).sequence)).toEqual([1, 2, 3, 4, 5, 6, 7]);
  }

  test("is migrated once by concurrent openers, with repeated and unusual ids, and refuses old writers", async () => {
    const fixture = await createFormat1Table();
    await Promise.all([1, 2, 3].map(() => openLedger(fixture.store(), { signer })));
    await expectMigrated(fixture.store());
    const insert = `INSERT INTO ${fixture.table} (agent, sequence, format, receipt) VALUES ('old', 1, 1, '{}')`;
    await expect(pool.query(insert)).rejects.toThrow("check constraint");
  });

  test("can be read by a role that does not own it, which is told the one statement to run", async () => {
    const fixture = await createFormat1Table();
    const { role, rolePool } = await createRole();
    await pool.query(`GRANT USAGE ON SCHEMA ${schema} TO ${role}; GRANT SELECT, INSERT ON ${fixture.table} TO ${role}`);
    const store = fixture.store({}, rolePool);
    expect(await new Response(store.read()).text()).toBe(chain.map((receipt) => `${stringify(receipt)}\n`).join(""));
    const { message } = await openLedger(store, { signer }).catch((error) => error);
    await pool.query(message.split("Run as its owner: ")[1]);
    await expectMigrated(store);
    await store.setArchiveState("state");
    expect(await store.getArchiveState()).toBe("state");
  });
});

/** A role with a schema of its own name, and the default `search_path`. */
async function createRole() {
  const role = `${schema}_role_${++tables}`;
  await pool.query(`CREATE ROLE ${role}; CREATE SCHEMA AUTHORIZATION ${role}`);
  const rolePool = new pg.Pool({ connectionString: url, options: `-c role=${role}` });
  onTestFinished(async () => {
    await rolePool.end();
    await pool.query(`DROP OWNED BY ${role}; DROP ROLE ${role}`);
  });
  return { role, rolePool };
}

test("a second role with a schema of its own does not create a second table", async () => {
  const [first, second, table] = [await createRole(), await createRole(), `${schema}_shared`];
  await openLedger(postgresStore(first.rolePool, { table }), { signer });
  await expect(openLedger(postgresStore(second.rolePool, { table }), { signer })).rejects.toThrow(
    `set table to "${first.role}.${table}"`,
  );
});

test("a failover that loses the newest row is refused, although another writer has added two", async () => {
  const fixture = createFixture();
  const first = await openLedger(fixture.store(), { signer });
  for (const _ of [1, 2]) await first.append(createDraft(0));
  await pool.query(`DELETE FROM ${fixture.table} WHERE sequence = 2`);
  const second = await openLedger(fixture.store(), { signer });
  for (const _ of [1, 2, 3]) {
    await second.append(createDraft(0));
    await expect(first.append(createDraft(0))).rejects.toMatchObject({ code: "ledger-damaged" });
  }
});

test("a page waits for a lower position that is not committed yet", async () => {
  const fixture = createFixture();
  const ledger = await openLedger(fixture.store(), { signer });
  let commit = null;
  const delayedPool = {
    async connect() {
      const client = await pool.connect();
      const query = async (text, values) => {
        if (text === "COMMIT") await new Promise((resolve) => (commit = resolve));
        return client.query(text, values);
      };
      return { query, release: client.release, on() {}, off() {} };
    },
  };
  const slow = await openLedger(fixture.store({}, delayedPool), { signer });
  const appending = slow.append(createDraft(0, "slow"));
  await waitUntil(() => commit);
  commit();
  commit = null;
  await waitUntil(() => commit);
  await ledger.append(createDraft(0, "fast"));
  const page = fixture.store().readPages().next();
  await waitUntil(async () => (await pool.query("SELECT FROM pg_locks WHERE NOT granted")).rowCount);
  commit();
  await appending;
  expect((await page).value.texts.map((text) => JSON.parse(text).agent.id)).toEqual(["slow", "fast"]);
});

test("behind a proxy that goes silent, appends time out, and then recover", async () => {
  const [target, sockets] = [new URL(url), new Set()];
  let isSilent = false;
  const proxy = createServer((client) => {
    const server = connect(Number(target.port || 5432), target.hostname);
    for (const [from, to] of [
      [client, server],
      [server, client],
    ]) {
      sockets.add(from);
      from
        .on("data", (data) => isSilent || to.write(data))
        .on("error", () => {})
        .on("close", () => to.destroy());
    }
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  const connectionString = Object.assign(new URL(url), { host: `127.0.0.1:${proxy.address().port}` }).href;
  const proxied = new pg.Pool({ connectionString, query_timeout: 2000, max: 1 }).on("error", () => {});
  onTestFinished(() => {
    for (const socket of sockets) socket.destroy();
    proxy.close();
  });
  const fixture = createFixture();
  await openLedger(fixture.store(), { signer });
  const ledger = await openLedger(fixture.store({}, proxied), { signer });
  isSilent = true;
  for (const _ of [1, 2, 3]) await expect(ledger.append(createDraft(0))).rejects.toThrow(/store failed: .*timeout/);
  isSilent = false;
  expect((await ledger.append(createDraft(0))).sequence).toBe(1);
});

test("read() of a mistyped table is an error, and creates nothing", async () => {
  const fixture = createFixture();
  await expect(fixture.readLines()).rejects.toThrow("does not exist");
  expect((await pool.query("SELECT to_regclass($1) AS name", [fixture.table])).rows).toEqual([{ name: null }]);
});

test("a LATIN1 database is refused at opening", async () => {
  await pool.query(`CREATE DATABASE ${schema} ENCODING LATIN1 LOCALE 'C' TEMPLATE template0`);
  const latin1 = new pg.Pool({ connectionString: Object.assign(new URL(url), { pathname: schema }).href });
  onTestFinished(() => latin1.end().then(() => pool.query(`DROP DATABASE ${schema}`)));
  await expect(openLedger(postgresStore(latin1), { signer })).rejects.toThrow("encoding is LATIN1");
});

test("seal and erase take a postgres:// URL, and never print its password", () => {
  const { run } = createWorkspace({ prompt: "in", answer: "out" });
  const flags = (location) => `--ledger ${location} --content content --private-key issuer.key`;
  const location = Object.assign(new URL(url), { search: `table=${createFixture().table}` }).href;
  const seal = "seal --id R --agent a --model m --decision d --input prompt --output answer";
  const [receipt] = parseJsonOutput(run(`${seal} ${flags(location)}`));
  expect(parseJsonOutput(run(`erase R --reason asked ${flags(location)}`))).toMatchObject([
    { sequence: 2, previous_hash: receipt.receipt_hash },
  ]);
  const wrongLocation = Object.assign(new URL(url), { password: "hunter2", pathname: "absent" }).href;
  const { status, stderr } = run(`${seal} ${flags(wrongLocation)}`);
  expect([status, stderr.includes("hunter2"), stderr.includes("store-failed")]).toEqual([2, false, true]);
});

test("the sample of format 2, from pg_dump, opens with its ids", async () => {
  await pool.query(readFileSync("test/fixtures/ledger-v2/postgres.sql", "utf8").replaceAll("receipt_ledger", "sample"));
  await expectFormat2Sample(postgresStore(pool, { table: "sample" }));
});
