import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { parseCertificates, verifyTimestamp } from "../../src/log/timestamp.ts";
import { requestTimestamp } from "../../src/log/timestamp-request.ts";
import { toUtf8 } from "../support/common.ts";
import { startTimestampAuthority } from "../support/timestamp-authority.ts";

const TEXT = "example.com/receipts\n1\nAAAA\n";
const CA_EXTENSIONS = ["basicConstraints=critical,CA:true", "keyUsage=keyCertSign"];
const TSA_EXTENSIONS = ["extendedKeyUsage=critical,timeStamping"];
const authority = await startTimestampAuthority();
afterAll(() => authority.close());

const verifyResponse = async (response, root = authority.rootCertificate, text = TEXT) =>
  verifyTimestamp(response, toUtf8(text), await parseCertificates(root));
const expectUntrusted = async (result, reason) =>
  expect(await result).toEqual({ status: "untrusted", reason: expect.stringContaining(reason) });

/** `openssl ts` refuses a signer without the right purpose, so this signs a genuine TSTInfo again with `openssl cms`. */
function signWithCms(signer) {
  const token = authority.runOpenssl("ts -reply -in input.bin -token_out", authority.createResponse(TEXT));
  const info = authority.runOpenssl("cms -verify -noverify -inform DER", token);
  const options = `-signer ${signer}.pem -inkey ${signer}.key -econtent_type id-smime-ct-TSTInfo`;
  const signed = authority.runOpenssl(`cms -sign -binary -nodetach -outform DER ${options}`, info);
  return authority.runOpenssl("ts -reply -token_in -in input.bin", signed);
}

test("a requested token is trusted at the time that openssl reports, even after its certificate expires", async () => {
  const response = await requestTimestamp(new URL(authority.url), TEXT);
  const [, time] = /Time stamp: (.*)/.exec(authority.runOpenssl("ts -reply -text -in input.bin", response).toString());
  vi.setSystemTime("2100-01-01");
  onTestFinished(() => void vi.useRealTimers());
  expect(await verifyResponse(response)).toEqual({ status: "trusted", time: new Date(time) });
});

test("another message, a modified signature and a truncated response are invalid", async () => {
  const response = authority.createResponse(TEXT);
  expect((await verifyResponse(response, undefined, `${TEXT}\n`)).status).toBe("invalid");
  expect((await verifyResponse(response.subarray(0, -1))).status).toBe("invalid");
  response[response.length - 1] ^= 1;
  expect((await verifyResponse(response)).status).toBe("invalid");
});

test("a modified time is invalid", async () => {
  const response = authority.createResponse(TEXT);
  response.write("1999", response.toString("latin1").search(/\d{14}Z/));
  expect((await verifyResponse(response)).status).toBe("invalid");
});

test("a signer's valid path does not vouch for another signer of the same name", async () => {
  const roots = await parseCertificates(authority.rootCertificate);
  const statuses = [];
  for (const issuer of ["root", undefined]) {
    authority.createCertificate("namesake", TSA_EXTENSIONS, issuer);
    const response = authority.createResponse(TEXT, { signer: "namesake" });
    for (const _ of [1, 2]) statuses.push((await verifyTimestamp(response, toUtf8(TEXT), roots)).status);
  }
  expect(statuses).toEqual(["trusted", "trusted", "untrusted", "untrusted"]);
});

test("an unknown root and a SHA-1 imprint are untrusted", async () => {
  const otherRoot = authority.createCertificate("other", CA_EXTENSIONS);
  await expectUntrusted(verifyResponse(authority.createResponse(TEXT), otherRoot), "does not chain");
  await expectUntrusted(verifyResponse(authority.createResponse(TEXT, { digest: "sha1" })), "weak or unsupported");
});

test.each([
  ["critical,timeStamping", "trusted"],
  ["timeStamping", "untrusted"],
  ["critical,serverAuth", "untrusted"],
  ["critical,timeStamping,serverAuth", "untrusted"],
])("a signer with the extended key usage %s is %s", async (usage, status) => {
  authority.createCertificate("signer", [`extendedKeyUsage=${usage}`], "root");
  expect((await verifyResponse(signWithCms("signer"))).status).toBe(status);
});

test("an intermediate must be a CA within its issuer's path length", async () => {
  const verifyUnder = (rootConstraints, intermediateExtensions) => {
    const root = authority.createCertificate("top", [`basicConstraints=critical,${rootConstraints}`]);
    authority.createCertificate("middle", intermediateExtensions, "top");
    authority.createCertificate("leaf", TSA_EXTENSIONS, "middle");
    return verifyResponse(authority.createResponse(TEXT, { signer: "leaf", chain: "middle" }), root);
  };
  expect((await verifyUnder("CA:true,pathlen:1", CA_EXTENSIONS)).status).toBe("trusted");
  await expectUntrusted(verifyUnder("CA:true,pathlen:0", CA_EXTENSIONS), "path length");
  await expectUntrusted(verifyUnder("CA:true", ["basicConstraints=CA:false"]), "not a CA");
});

test("certificates that issue each other do not cause an endless search", async () => {
  authority.createCertificate("first", CA_EXTENSIONS);
  const second = authority.createCertificate("second", CA_EXTENSIONS, "first");
  const first = authority.runOpenssl("x509 -in first.pem -CA second.pem -CAkey second.key");
  writeFileSync(join(authority.directory, "cycle.pem"), first + second);
  authority.createCertificate("leaf", TSA_EXTENSIONS, "second");
  const response = authority.createResponse(TEXT, { signer: "leaf", chain: "cycle" });
  await expectUntrusted(verifyResponse(response), "does not chain");
});

test("certificates are read from DER, and from a PEM bundle with CRLF", async () => {
  const pem = readFileSync(authority.rootCertificatePath, "utf8");
  expect(await parseCertificates(`\uFEFF${pem}${pem}`.replaceAll("\n", "\r\n"))).toHaveLength(2);
  expect(await parseCertificates(authority.runOpenssl("x509 -in root.pem -outform DER"))).toHaveLength(1);
  await expect(parseCertificates("not a certificate")).rejects.toMatchObject({ code: "invalid-key" });
});

test("a replayed response is refused, and a URL's password is sent but never quoted", async () => {
  const replayed = authority.createResponse(TEXT);
  const spy = vi.spyOn(authority, "answerQuery").mockReturnValue(replayed);
  onTestFinished(() => spy.mockRestore());
  const error = await requestTimestamp(new URL(authority.url.replace("//", "//user:p%40ss@")), TEXT).catch((e) => e);
  expect(error.message).toMatch(/^no timestamp from http:\/\/127\.0\.0\.1:\d+: .*nonce$/);
  expect(authority.requestHeaders.at(-1).authorization).toBe(`Basic ${btoa("user:p@ss")}`);
});
