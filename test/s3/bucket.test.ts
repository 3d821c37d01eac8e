import { afterAll, beforeAll, describe, it } from "vitest";
import { createS3Bucket } from "../../src/node/buckets/s3.ts";
import { CONTRACT_CASES } from "../buckets/contract.ts";
import { type S3Server, startS3Server } from "../support/s3.ts";

let server: S3Server;
let bucketUrl: string;
beforeAll(async () => {
  server = await startS3Server();
  bucketUrl = await server.createBucket();
});
afterAll(() => server?.stop());

describe("the Bucket contract", () => {
  for (const [index, [title, runCase]] of Object.entries(CONTRACT_CASES).entries())
    it(title, () => runCase(createS3Bucket(`${bucketUrl}/case ${index}/`, server.options)));
});
