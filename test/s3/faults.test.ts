// The S3 client against a real server, behind a loopback proxy that injects faults.
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request as sendRequest } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { inspect } from "node:util";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { readBody, readObject } from "../../src/buckets/objects.ts";
import { SystemResourceError } from "../../src/core/read-errors.ts";
import { openBucket } from "../../src/node/buckets/open.ts";
import { createS3Bucket } from "../../src/node/buckets/s3.ts";
import { computeSha256, toText, toUtf8 } from "../support/common.ts";
import { type S3Server, startS3Server } from "../support/s3.ts";

const LARGE_BODY = Uint8Array.from({ length: 9 * 1024 * 1024 }, (_, index) => index % 251);

let server: S3Server;
let bucketUrl: string;
beforeAll(async () => {
  server = await startS3Server();
  bucketUrl = await server.createBucket();
});
afterAll(() => server?.stop());
afterEach(() => vi.unstubAllEnvs());

/** `handleRequest({request, response, index, forward})` answers a request itself, or calls `forward(onResponse?)`. */
async function createProxiedBucket(handleRequest, options = {}) {
  const requests = [];
  const proxy = createServer((request, response) => {
    const forward = (
      onResponse = (upstream) => upstream.pipe(response.writeHead(upstream.statusCode, upstream.headers)),
    ) =>
      request.pipe(
        sendRequest(server.endpoint + request.url, { method: request.method, headers: request.headers }, onResponse),
      );
    handleRequest({ request, response, index: requests.push(request) - 1, forward });
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close().closeAllConnections());
  const endpoint = `http://127.0.0.1:${proxy.address().port}`;
  const url = `${bucketUrl}/${crypto.randomUUID()}`;
  return {
    requests,
    bucket: createS3Bucket(url, { ...server.options, endpoint, ...options }),
    directBucket: createS3Bucket(url, server.options),
  };
}

const sendError = (response, status, code, headers = {}) =>
  response.writeHead(status, headers).end(`<Error><Code>${code}</Code></Error>`);

test("throttling, conflicts, server errors and resets are retried", async () => {
  const faults = [
    [503, "SlowDown"],
    [409, "ConditionalRequestConflict"],
    [429, "TooManyRequests"],
    [500, "InternalError"],
  ];
  const { bucket, directBucket, requests } = await createProxiedBucket(({ response, index, forward }) => {
    if (index < faults.length) sendError(response, ...faults[index]);
    else if (index === faults.length) response.destroy();
    else forward();
  });
  expect(await bucket.put("a", toUtf8("text"), { ifAbsent: true })).toBe(true);
  expect([requests.length, toText(await readObject(directBucket, "a"))]).toEqual([6, "text"]);
});

test("a server that never responds fails each method after maxAttempts timeouts", async () => {
  const { bucket } = await createProxiedBucket(() => {}, { timeout: 50, maxAttempts: 2 });
  await expect(bucket.get("a")).rejects.toThrow(SystemResourceError);
  await expect(bucket.list()[Symbol.asyncIterator]().next()).rejects.toThrow("sent nothing for 50 ms");
  await expect(bucket.put("a", toUtf8("a"))).rejects.toMatchObject({ code: "store-failed" });
  await expect(bucket.delete("a")).rejects.toMatchObject({ code: "store-failed" });
});

test("a signal aborts a request in flight", async () => {
  const controller = new AbortController();
  const { bucket } = await createProxiedBucket(() => controller.abort("stopped"));
  await expect(bucket.get("a", { signal: controller.signal })).rejects.toBe("stopped");
});

test.each([
  ["single-part", toUtf8("text"), (request) => request.method === "PUT"],
  ["multipart", LARGE_BODY, (request) => request.method === "POST" && request.url.includes("uploadId")],
])("a %s conditional write whose response is lost still resolves to true", async (_title, body, isCommit) => {
  let lostCount = 0;
  const { bucket } = await createProxiedBucket(({ request, response, forward }) =>
    isCommit(request) && lostCount++ === 0
      ? forward((upstream) => upstream.resume().on("end", () => response.destroy()))
      : forward(),
  );
  expect(await bucket.put("a", body, { ifAbsent: true })).toBe(true);
  expect(lostCount).toBe(2);
  expect(await bucket.put("a", body, { ifAbsent: true })).toBe(false);
});

test("an error in the body of a 200 response to CompleteMultipartUpload is not success", async () => {
  const { bucket, directBucket } = await createProxiedBucket(
    ({ request, response, forward }) =>
      request.method === "POST" && request.url.includes("uploadId")
        ? sendError(response, 200, "InternalError")
        : forward(),
    { maxAttempts: 2 },
  );
  await expect(bucket.put("a", LARGE_BODY)).rejects.toThrow("InternalError");
  expect(await directBucket.get("a")).toBeUndefined();
  expect(await server.sendRequest("GET", `/${bucketUrl.slice("s3://".length)}?uploads`)).not.toContain("<UploadId>");
});

test("a broken download resumes, but not from a replaced object", async () => {
  const { bucket, directBucket, requests } = await createProxiedBucket(({ request, response, forward }) =>
    request.headers["if-match"]
      ? forward()
      : forward((upstream) =>
          upstream.once("data", (chunk) => {
            upstream.destroy();
            response.writeHead(200, upstream.headers).write(chunk, () => response.destroy());
          }),
        ),
  );
  await directBucket.put("a", LARGE_BODY);
  expect(computeSha256(await readObject(bucket, "a"))).toBe(computeSha256(LARGE_BODY));
  expect(requests).toHaveLength(2);
  const { body } = await bucket.get("a");
  await directBucket.put("a", LARGE_BODY.subarray(1));
  await expect(readBody(body)).rejects.toThrow("412");
});

test("a request is signed again for the region that the server reports", async () => {
  const { bucket, requests } = await createProxiedBucket(
    ({ request, response, forward }) =>
      request.headers.authorization.includes("/us-east-1/")
        ? forward()
        : sendError(response, 301, "PermanentRedirect", { "x-amz-bucket-region": "us-east-1" }),
    { region: "eu-west-1" },
  );
  expect([await bucket.get("a"), await bucket.get("b"), requests.length]).toEqual([undefined, undefined, 3]);
});

test("delete removes every version and unfinished upload of its key, and no other", async () => {
  const url = await server.createBucket({ isVersioned: true });
  const [bucket, path] = [createS3Bucket(url, server.options), url.slice("s3:/".length)];
  for (const key of ["a", "a", "a", "a.other"]) await bucket.put(key, toUtf8(crypto.randomUUID()));
  await server.sendRequest("DELETE", `${path}/a`);
  await server.sendRequest("POST", `${path}/a?uploads`);
  const listKeys = async (resource) =>
    (await server.sendRequest("GET", `${path}?${resource}`)).match(/(?<=<Key>)[^<]+/g);
  expect([await listKeys("versions"), await listKeys("uploads")]).toEqual([
    expect.objectContaining({ length: 5 }),
    ["a"],
  ]);
  await bucket.delete("a");
  expect([await listKeys("versions"), await listKeys("uploads")]).toEqual([["a.other"], null]);
});

test.each([
  ["rejects if versions may not be listed", 403, "store-failed", true],
  ["falls back to a plain DELETE on a server without versioning", 501, undefined, false],
])("delete %s", async (_title, status, expectedCode, expectsObject) => {
  const { bucket } = await createProxiedBucket(({ request, response, forward }) =>
    request.url.includes("versions") ? sendError(response, status, "Refused") : forward(),
  );
  await bucket.put("a", toUtf8("a"));
  expect(await bucket.delete("a").catch(({ code }) => code)).toBe(expectedCode);
  expect((await bucket.get("a")) !== undefined).toBe(expectsObject);
});

test("delete removes old versions on a server that cannot list uploads", async () => {
  const { bucket, requests } = await createProxiedBucket(({ request, response, forward }) =>
    request.url.includes("uploads") ? sendError(response, 501, "NotImplemented") : forward(),
  );
  await bucket.put("a", toUtf8("a"));
  await bucket.delete("a");
  expect(requests.filter(({ method }) => method === "DELETE").map(({ url }) => url.split("?")[1])).toEqual([
    "versionId=null",
  ]);
});

test("a missing bucket and wrong credentials are errors, not missing objects, and show no secret", async () => {
  await expect(createS3Bucket("s3://missing", server.options).get("a")).rejects.toThrow(
    /s3:\/\/missing\/a.*NoSuchBucket/,
  );
  const credentials = { ...server.options.credentials, secretAccessKey: "wrong-secret" };
  const bucket = createS3Bucket(bucketUrl, { ...server.options, credentials });
  const error = await bucket.get("a").catch((reason) => reason);
  expect(error).toBeInstanceOf(SystemResourceError);
  expect(inspect([error, bucket], { depth: 10 })).not.toContain("wrong-secret");
  expect(() => openBucket("s3://user:wrong-secret@bucket")).toThrow(/^an S3 URL must be [^@]*$/);
});

test("credentials come from the environment, or else from a profile", async () => {
  for (const [name, value] of Object.entries(server.env)) vi.stubEnv(name, value);
  await openBucket(bucketUrl).put("environment", toUtf8("text"));
  const directory = mkdtempSync(join(tmpdir(), "receipt-hash-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  const { accessKeyId, secretAccessKey } = server.options.credentials;
  const path = join(directory, "credentials");
  writeFileSync(path, `[audit]\naws_access_key_id=${accessKeyId}\naws_secret_access_key=${secretAccessKey}\n`);
  const profileEnv = {
    AWS_ACCESS_KEY_ID: "",
    AWS_SECRET_ACCESS_KEY: "",
    AWS_PROFILE: "audit",
    AWS_SHARED_CREDENTIALS_FILE: path,
    AWS_CONFIG_FILE: path,
  };
  for (const [name, value] of Object.entries(profileEnv)) vi.stubEnv(name, value);
  expect(toText(await readObject(openBucket(bucketUrl), "environment"))).toBe("text");
});
