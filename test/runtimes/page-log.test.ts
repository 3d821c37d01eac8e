// The verifier, given an archive, proofs, checkpoints, erasures and a time-stamping root.
import { readFileSync } from "node:fs";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { createInclusionProof, openLedger } from "../../src/index.ts";
import { createDirectoryBucket, folderStore } from "../../src/node.ts";
import { ISSUER, parseJsonOutput } from "../support/records.ts";
import { startTimestampAuthority } from "../support/timestamp-authority.ts";
import { expectAccessible, openVerifier, saveScreenshots } from "./page-harness.ts";

const authority = await startTimestampAuthority();
afterAll(() => authority.close());

/** Writes sent/archive, sent/content, proof.json and published.txt, for three receipts of which the last is erased. */
async function openVerifierWithLog() {
  const verifier = await openVerifier({ "root.pem": authority.rootCertificate });
  const { path, write } = verifier;
  const [content, archive] = ["content", "archive"].map((name) => createDirectoryBucket(path(`sent/${name}`)));
  const ledger = await openLedger(folderStore(path("ledger")), { signer: ISSUER.privateKey, content });
  onTestFinished(() => ledger.close());
  for (const id of ["a", "b", "c"]) {
    const model = { provider: "example", name: "large", version: "2" };
    const decision = { type: "loan_review", outcome: "declined" };
    await ledger.append({
      id,
      agent: { id: "triage" },
      model,
      decision,
      input: `Application ${id}`,
      output: "Declined: income too low.",
    });
  }
  await ledger.eraseContent("c", { reason: "request 7" });
  const { checkpoint } = await ledger.archiveReceipts(archive, { origin: "example.org/log", tsaUrl: authority.url });
  write("published.txt", checkpoint);
  write("proof.json", JSON.stringify(await createInclusionProof(archive, "b", { content })));
  return verifier;
}

test("a customer's proof is answered in plain words", async () => {
  const { page, give, trust, roles, write, path, headline, text } = await openVerifierWithLog();
  await give("proof.json", "issuer.pub", "root.pem", "published.txt");
  await trust();
  expect(await roles()).toMatchObject({ "root.pem": "tsa", "published.txt": "head" });
  expect(await text("#advice")).toContain("I trust this time-stamping authority");
  await trust("root.pem");
  expect(await headline()).toBe("Verified");
  expect(await text("#report")).toMatch(
    /declined[\s\S]*true answer\?\s+✓ Yes[\s\S]*entry 2 of 4[\s\S]*by a trusted timestamp[\s\S]*income too low/,
  );
  await expectAccessible(page);
  await saveScreenshots(page, "verifier-proof");

  write("answer.txt", "Declined: income too low.");
  await give("answer.txt");
  expect([await headline(), (await roles())["answer.txt"]]).toEqual(["Verified", "output"]);
  write("proof.json", readFileSync(path("proof.json"), "utf8").replace("declined", "approved"));
  await give("proof.json");
  expect(await headline()).toMatch(/^Failed/);
});

test("an archive with erased content gets the command's verdict and caveats", async () => {
  const { give, giveFolder, trust, set, run, write, path, headline } = await openVerifierWithLog();
  await give("issuer.pub", "root.pem", "published.txt");
  await giveFolder("sent");
  await trust();
  await trust("root.pem");
  for (const check of ["content", "heads", "time"]) await set(`require-${check}`, true);
  const flags =
    "--public-key issuer.pub --tsa-root-certificate root.pem --head published.txt --require content,heads,time";
  const { summary } = parseJsonOutput(run(`verify sent --content sent ${flags} --json`)).at(-1);
  expect([summary.verdict, summary.notes]).toEqual(["verified", ["content of 1 receipt erased"]]);
  expect(await headline()).toBe("Verified Content of 1 receipt erased");

  write("published.txt", readFileSync(path("published.txt"), "utf8").replace("\n4\n", "\n5\n"));
  await give("published.txt");
  expect(await headline()).toMatch(/^Failed/);
});
