// The developers' view.
import { truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { hash, saltedProfile } from "../../src/index.ts";
import { computeSha256 } from "../support/common.ts";
import { dropPaths, expectAccessible, MARKUP, openVerifier, saveScreenshots } from "./page-harness.ts";

async function openHashView(files = {}) {
  const verifier = await openVerifier(files);
  const { page } = verifier;
  await page.getByRole("button", { name: "Compute a digest" }).click();
  const readOutput = async () => {
    await page.waitForSelector("#hash-result[aria-busy=false]");
    return page.innerText("#hash-output");
  };
  return { ...verifier, readOutput };
}

test("it shows the digest and the canonical bytes of typed text", async () => {
  const { page, readOutput } = await openHashView();
  await page.fill("#hash-text", `{"b": 1.0, "a": ${JSON.stringify(MARKUP)}}`);
  await page.selectOption("#hash-preset", "json");
  const canonical = JSON.stringify({ a: MARKUP, b: 1 });
  await page.fill("#hash-expected", computeSha256(canonical).slice(7).toUpperCase());
  for (const expected of ["It matches", computeSha256(canonical), canonical, "7b2261223a"])
    expect(await readOutput()).toContain(expected);
  await page.fill("#hash-text", '{"a": 1,}');
  expect(await readOutput()).toMatch(/Cannot hash[\s\S]*trailing commas/);
});

test("it explains a mismatch of a dropped file", async () => {
  const { page, path, readOutput } = await openHashView({ "a.txt": "one\r\ntwo\r\n" });
  await page.fill("#hash-expected", computeSha256("one\ntwo"));
  await dropPaths(page, [path("a.txt")]);
  await page.getByText("a.txt (10 bytes)").waitFor();
  expect(await readOutput()).toMatch(/It differs[\s\S]*without its final newline and with LF line ends/);
  await expectAccessible(page);
  await saveScreenshots(page, "hash");
});

test("a salted profile takes its secret, and the salt is not shown", async () => {
  const { page, readOutput } = await openHashView();
  const key = Buffer.alloc(32, 7);
  const profile = saltedProfile("text", { key });
  await page.fill("#hash-text", "yes");
  await page.selectOption("#hash-preset", "custom");
  await page.fill("#hash-profile", JSON.stringify(profile));
  expect(await readOutput()).toContain("needs the key");
  await page.fill("#hash-secret", key.toString("hex"));
  await page.fill("#hash-receipt-id", "STR-1");
  expect(await readOutput()).toContain(hash("yes", profile, { key, receiptId: "STR-1" }));
  expect(await page.innerText("#first-hex")).toBe("796573");
});

test("a large file is hashed in chunks, and a huge one shows progress and can be cancelled", async () => {
  const { page, write, path, readOutput } = await openHashView();
  truncateSync(write("large", ""), 40e6);
  truncateSync(write("huge", ""), 2 ** 40);
  await page.selectOption("#hash-preset", "binary");
  await page.setInputFiles("#hash-file", path("large"));
  expect(await readOutput()).toContain(computeSha256(Buffer.alloc(40e6)));
  await page.setInputFiles("#hash-file", path("huge"));
  await page.waitForFunction(() => document.querySelector("#hash-result progress").value > 0);
  await page.getByRole("button", { name: "Cancel" }).click();
  expect(await readOutput()).toBe("Cancelled.");
  await expect.poll(() => page.workers().length, { timeout: 60_000 }).toBe(0);
});
