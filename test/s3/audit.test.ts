import { afterAll, expect, test } from "vitest";
import { createS3Bucket } from "../../src/node.ts";
import { createChain, createWorkspace, formatJsonLines, parseJsonOutput } from "../support/records.ts";
import { startS3Server } from "../support/s3.ts";

const server = await startS3Server();
afterAll(server.stop);
Object.assign(process.env, server.env);

test("verify reads receipts and content from S3, on its threads, and a resume file notices a replaced object", async () => {
  const url = await server.createBucket();
  const bucket = createS3Bucket(url, server.options);
  const putObject = (key, text) => bucket.put(key, Buffer.from(text));
  const receipts = createChain(3500);
  await putObject("receipts/all.jsonl", formatJsonLines(receipts));
  for (const { id, sequence } of [receipts[0], receipts[1], receipts[3499]]) {
    await putObject(`content/${id}.input`, `input ${sequence}\n`);
    await putObject(`content/${id}.output`, `{"n":${sequence % 3500}}`);
  }
  const { run } = createWorkspace();
  const args = `verify ${url}/receipts --content ${url}/content --public-key issuer.pub --json --jobs 2 --resume progress`;
  expect(parseJsonOutput(run(args)).at(-1).summary).toMatchObject({ verified: 2, incomplete: 3497, failed: 1 });
  await putObject("content/STR-1.input", "input 0\n");
  expect(run(args)).toMatchObject({ status: 2, stderr: expect.stringContaining("the inputs have changed") });
});
