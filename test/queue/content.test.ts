// Workers read content and hold secrets, and the run's output is still the one that it would print by itself.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { expect, vi } from "vitest";
import { hash, saltedProfile } from "../../src/index.ts";
import { createS3Bucket } from "../../src/node.ts";
import { computeSha256 } from "../support/common.ts";
import { createChain, formatJsonLines } from "../support/records.ts";
import { startS3Server } from "../support/s3.ts";
import { test, WAIT_OPTIONS } from "./harness.ts";

/** Two receipts. The second's output has two copies, and one has been changed. */
const ARCHIVE = {
  "archive/receipts.jsonl": formatJsonLines(createChain(2)),
  "archive/in/STR-1.input": "input 1\n",
  "archive/in/STR-2.input": "input 2\n",
  "archive/out/STR-1.output": '{"n":1}',
  "archive/out/STR-2.output": '{"n":3}',
  "archive/out/STR-2.output.bak": '{"n":2}',
};

async function prepareArchive(fixture) {
  await fixture.startRedis();
  fixture.write(ARCHIVE);
  cpSync(fixture.path("archive"), fixture.path("mirror"), { recursive: true });
  execFileSync("tar", ["cf", "out.tar", "--sort=name", "-C", "archive/out", "."], { cwd: fixture.directory });
}

const matchWorkerError = (cause) => ({
  status: 2,
  stdout: "",
  stderr: expect.stringMatching(`^receipt-hash: the worker on .*${cause}.*\n$`),
});

test("eight receipts whose 4 MB outputs differ", async ({ fixture }) => {
  await fixture.startRedis();
  const output = JSON.stringify(Array.from({ length: 190_000 }, (_, n) => ({ n, é: "e" })));
  fixture.write({ data: formatJsonLines(createChain(8)) });
  for (let n = 1; n <= 8; n++) fixture.write({ [`content/STR-${n}.output`]: output });
  await fixture.startWorker();
  const outcome = await fixture.verifyOnQueue("data --content content");
  expect(outcome.stdout).toContain('"failed":8');
  expect(outcome).toEqual(await fixture.verify("data --content content"));
});

test("a worker's threads read content from S3, with the credentials of a profile", async ({ fixture }) => {
  const [server] = await Promise.all([startS3Server(), prepareArchive(fixture)]);
  fixture.cleanups.push(server.stop);
  const url = await server.createBucket();
  for (const [path, text] of Object.entries(ARCHIVE).slice(1))
    await createS3Bucket(url, server.options).put(path.split("/").at(-1), Buffer.from(text));
  const { accessKeyId, secretAccessKey } = server.options.credentials;
  fixture.write({
    credentials: `[audit]\naws_access_key_id=${accessKeyId}\naws_secret_access_key=${secretAccessKey}\n`,
  });
  Object.assign(fixture.env, server.env, {
    AWS_ACCESS_KEY_ID: "",
    AWS_SECRET_ACCESS_KEY: "",
    AWS_PROFILE: "audit",
    AWS_SHARED_CREDENTIALS_FILE: fixture.path("credentials"),
    AWS_CONFIG_FILE: fixture.path("credentials"),
  });
  await fixture.startWorker();
  const args = `archive/receipts.jsonl --content ${url}`;
  const outcome = await fixture.verifyOnQueue(args);
  expect(outcome.stdout, outcome.stderr).toContain('"verified":1,"incomplete":1,"failed":0');
  expect(outcome).toEqual(await fixture.verify(args));
});

test("a worker's paths replace the run's in order, and messages name the run's", async ({ fixture }) => {
  await prepareArchive(fixture);
  await fixture.startWorker("--content mirror/in --content mirror/out");
  const args = "archive/receipts.jsonl --content archive/in --content out.tar";
  const outcome = await fixture.verifyOnQueue(args);
  expect(outcome.stdout).toContain("out.tar:STR-2.output");
  expect(outcome).toEqual(await fixture.verify(args));
  expect(await fixture.verifyOnQueue("archive/receipts.jsonl --content archive")).toEqual(
    matchWorkerError("one --content for each"),
  );
});

test("content may lie among the sources, and a worker may have further files", async ({ fixture }) => {
  await prepareArchive(fixture);
  fixture.write({ "mirror/another": "" });
  await fixture.startWorker("--content mirror");
  const args = "archive --content archive";
  expect(await fixture.verifyOnQueue(args)).toEqual(await fixture.verify(args));
});

test("a worker that lacks a known key gives no verdict", async ({ fixture }) => {
  await prepareArchive(fixture);
  await fixture.startWorker("--content mirror/in");
  const args = "archive/receipts.jsonl --content archive/in";
  expect(await fixture.verifyOnQueue(args)).toEqual(await fixture.verify(args));
  rmSync(fixture.path("mirror/in/STR-2.input"));
  expect(await fixture.verifyOnQueue(args)).toEqual(
    matchWorkerError("mirror/in has 1 file, and the run's archive/in has 2"),
  );
});

test("a worker that lacks the content gives no verdict", async ({ fixture }) => {
  await prepareArchive(fixture);
  await fixture.startWorker("--content mirror/out");
  const args = "archive/receipts.jsonl --content archive/out";
  rmSync(fixture.path("mirror/out/STR-2.output"));
  expect(await fixture.verifyOnQueue(args)).toEqual(
    matchWorkerError("mirror/out has 2 files, and the run's archive/out has 3"),
  );
  rmSync(fixture.path("mirror"), { recursive: true });
  expect(await fixture.verifyOnQueue(args)).toEqual(matchWorkerError("cannot read mirror/out"));
  expect(await fixture.run(`worker --queue ${fixture.url} --content mirror`)).toMatchObject({ status: 2 });
});

test("a damaged container is refused, unless it is a source that the run reports on", async ({ fixture }) => {
  await prepareArchive(fixture);
  fixture.write({ "cut.tar": readFileSync(fixture.path("out.tar")).subarray(0, 1700) });
  await fixture.startWorker("--content cut.tar");
  expect(await fixture.verifyOnQueue("archive/receipts.jsonl --content out.tar")).toEqual(
    matchWorkerError("cannot read cut.tar"),
  );
  for (const args of ["archive/receipts.jsonl --content cut.tar", "archive/receipts.jsonl cut.tar --content cut.tar"])
    expect(await fixture.verifyOnQueue(args)).toEqual(await fixture.verify(args));
});

test("a worker closes a run's content when the run ends", async ({ fixture }) => {
  await prepareArchive(fixture);
  const { pid } = await fixture.startWorker();
  const holdsTar = () => execFileSync("ls", ["-l", `/proc/${pid}/fd/`]).includes(realpathSync(fixture.path("out.tar")));
  const running = fixture.verifyOnQueue("- --content out.tar");
  // A full batch is sent at once, and the run then waits for the rest of its input.
  running.child.stdin.write(formatJsonLines(createChain(3000)));
  await vi.waitUntil(holdsTar, WAIT_OPTIONS);
  running.child.stdin.end();
  await running;
  await vi.waitUntil(() => !holdsTar(), WAIT_OPTIONS);
});

test("a worker uses several salts and keys, and none enters Redis", async ({ fixture }) => {
  await fixture.startRedis();
  const secrets = ["salt-a", "salt-b", "key-a", "key-b"].map((name) => [
    name,
    Buffer.from(`${name}, which must stay on the worker`),
  ]);
  const createDecision = (sequence) => {
    const [name, bytes] = secrets[sequence - 1];
    const secret = name.startsWith("salt") ? { salt: bytes } : { key: bytes };
    const input_profile = saltedProfile("text", { mode: secret.salt ? "static" : "hkdf", ...secret });
    const input_hash = secret.salt
      ? computeSha256(bytes, "yes")
      : hash("yes", input_profile, { ...secret, receiptId: `STR-${sequence}` });
    fixture.write({
      [name]: bytes,
      [`content/STR-${sequence}.input`]: "yes",
      [`content/STR-${sequence}.output`]: `{"n":${sequence}}`,
    });
    return { decision: { input_hash, input_profile } };
  };
  fixture.write({ data: formatJsonLines(createChain(4, createDecision)) });
  const monitor = await fixture.redis.monitor();
  fixture.cleanups.push(() => monitor.disconnect());
  let traffic = "";
  monitor.on("monitor", (_time, args) => {
    traffic += args.join(" ");
  });
  const flags = "--salt-file salt-a --salt-file salt-b --key-file key-a --key-file key-b";
  const worker = await fixture.startWorker(flags);
  const { status, stdout } = await fixture.verifyOnQueue(`data --content content ${flags}`);
  expect([status, stdout]).toEqual([0, (await fixture.verify(`data --content content ${flags}`)).stdout]);
  expect(traffic).toContain("policy");
  for (const [, bytes] of secrets)
    for (const form of [`${bytes}`, bytes.toString("hex"), bytes.toString("base64"), [...bytes].join()])
      expect(traffic).not.toContain(form);
  worker.kill("SIGTERM");
  expect(await once(worker, "exit")).toEqual([0, null]);
});
