import { expect } from "vitest";
import { createInclusionProof } from "../../src/index.ts";
import { createArchive } from "../audit/log/harness.ts";
import { prefixWithDirectory } from "../support/archives.ts";
import { startTimestampAuthority } from "../support/timestamp-authority.ts";
import { test } from "./harness.ts";

test("an archive and a proof get the same trusted time on a queue as locally", async ({ fixture }) => {
  const [authority] = await Promise.all([startTimestampAuthority(), fixture.startRedis()]);
  fixture.cleanups.push(authority.close);
  const { bucket, addBatch } = createArchive();
  const checkpoint = await addBatch("aba", { tsaUrl: authority.url });
  fixture.write({
    ...prefixWithDirectory("log", Object.fromEntries(bucket.objects)),
    "proof.json": JSON.stringify(await createInclusionProof(bucket, "a2")),
    "root.pem": authority.rootCertificate,
    checkpoint,
  });
  await fixture.startWorker();
  const args = "log proof.json --head checkpoint --tsa-root-certificate root.pem --require heads,time";
  const outcome = await fixture.verifyOnQueue(args);
  expect([outcome.status, outcome.stdout.match(/"trustedTimestamp"/g)?.length], outcome.stderr).toEqual([0, 4]);
  expect(outcome).toEqual(await fixture.verify(args));
});
