import { afterAll, expect, test } from "vitest";
import { prefixWithDirectory } from "../../support/archives.ts";
import { createWorkspace } from "../../support/records.ts";
import { startTimestampAuthority } from "../../support/timestamp-authority.ts";
import { createArchive } from "./harness.ts";

const [authority, otherAuthority] = [await startTimestampAuthority(), await startTimestampAuthority()];
afterAll(() => Promise.all([authority.close(), otherAuthority.close()]));
const tsaRootCertificates = [authority.rootCertificate];

/** Each batch has two receipts, dated this many minutes from now. A batch with `hasToken: false` gets no timestamp. */
async function createTimestampedArchive(...batches) {
  const archive = createArchive();
  for (const { minutes = 0, hasToken = true } of batches) {
    const members = { timestamp: new Date(Date.now() + minutes * 60_000).toISOString() };
    await archive.addBatch("ab", { members, tsaUrl: hasToken ? authority.url : undefined });
  }
  return archive;
}

test("each result has the earliest trusted time that covers it", async () => {
  const start = Math.floor(Date.now() / 1000) * 1000;
  const archive = await createTimestampedArchive({}, { hasToken: false }, {}, { hasToken: false });
  const { results, summary } = await archive.audit({ tsaRootCertificates });
  const times = results.map(({ trustedTimestamp }) => Date.parse(trustedTimestamp));
  expect(times).toEqual([times[0], times[0], times[4], times[4], times[4], times[4], Number.NaN, Number.NaN]);
  expect(start <= times[0] && times[0] <= times[4] && times[4] <= Date.now()).toBe(true);
  expect(summary).toMatchObject({ verdict: "verified", findings: [], logs: [{ timestampedSize: 6 }] });
  expect(summary.unchecked).toContain("time of 2 records");
  expect((await archive.audit({ tsaRootCertificates, requiredChecks: ["time"] })).summary.verdict).toBe("incomplete");
});

test("a token counts only under a given root, and only for its own checkpoint", async () => {
  const archive = await createTimestampedArchive({}, {});
  const withoutRoot = await archive.audit();
  expect([withoutRoot.summary.verdict, withoutRoot.results[0].trustedTimestamp]).toEqual(["verified", undefined]);
  expect(withoutRoot.summary.unchecked).toContain("time");
  expect((await archive.audit({ tsaRootCertificates: otherAuthority.rootCertificate })).summary).toMatchObject({
    verdict: "incomplete",
    findingCounts: { "timestamp-untrusted": 2 },
  });
  archive.write("checkpoints/4.tsr", archive.bucket.objects.get("checkpoints/2.tsr"));
  expect((await archive.audit({ tsaRootCertificates })).summary).toMatchObject({
    verdict: "failed",
    findings: [{ code: "timestamp-invalid", records: [{ source: "memory/checkpoints/4.tsr" }] }],
  });
});

test.each([
  [4, undefined],
  [30, "dated-after-timestamp"],
  [-50, undefined],
  [-70, "merge-delay-exceeded"],
])("a second batch dated %i minutes from now gives %s, also in a monthly audit", async (minutes, code) => {
  const [archive, since] = [await createTimestampedArchive({ minutes: -100 }), createWorkspace().path("heads")];
  await archive.audit({ saveHeads: since });
  const members = { timestamp: new Date(Date.now() + minutes * 60_000).toISOString() };
  await archive.addBatch("ab", { members, tsaUrl: authority.url });
  for (const options of [{ tsaRootCertificates }, { tsaRootCertificates, since }]) {
    const { summary } = await archive.audit(options);
    expect([summary.verdict, summary.findingCounts]).toEqual(["verified", code ? { [code]: 2 } : {}]);
    expect(summary.notes.some((note) => note.includes(code))).toBe(code !== undefined);
    const required = await archive.audit({ ...options, requiredChecks: ["time"] });
    expect(required.summary.verdict).toBe(code ? "incomplete" : "verified");
  }
});

test("the command takes a root in PEM or DER, and refuses any other file by its name", async () => {
  const { bucket } = await createTimestampedArchive({});
  const { run } = createWorkspace({
    ...prefixWithDirectory("log", Object.fromEntries(bucket.objects)),
    "root.pem": authority.rootCertificate.replaceAll("\n", "\r\n"),
    "root.der": authority.runOpenssl("x509 -in root.pem -outform DER"),
  });
  const verify = (root) =>
    run(`verify log --public-key issuer.pub --require time --json --tsa-root-certificate ${root}`);
  for (const root of ["root.pem", "root.der"])
    expect(verify(root)).toMatchObject({ status: 0, stdout: expect.stringContaining('"trustedTimestamp":"20') });
  expect(verify("issuer.pub")).toMatchObject({ status: 2, stderr: expect.stringContaining("issuer.pub") });
});
