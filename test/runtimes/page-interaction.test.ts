// The verifier by keyboard, on a phone, and while its input changes.
import { mkdirSync } from "node:fs";
import { expect, test } from "vitest";
import { createReceipt } from "../support/records.ts";
import {
  dropPaths,
  expectAccessible,
  MARKUP,
  openTrustedVerifier,
  openVerifier,
  saveScreenshots,
} from "./page-harness.ts";

const FILES = { "receipt.json": JSON.stringify(createReceipt()), "prompt.txt": "input 1\n", "answer.json": '{"n":1}' };

test("the empty page is accessible", async () => {
  const { page } = await openVerifier();
  await saveScreenshots(page, "verifier-empty");
  await page.click("#options summary");
  await expectAccessible(page);
});

test("on a phone the verdict is in view, announced, and in the title", async () => {
  const { page, give, trust, text } = await openVerifier(FILES);
  await page.setViewportSize({ width: 390, height: 720 });
  const isInView = (selector) =>
    page.locator(selector).evaluate((element) => {
      const { top, bottom } = element.getBoundingClientRect();
      return top >= 0 && bottom <= innerHeight;
    });
  await give(...Object.keys(FILES), "issuer.pub");
  expect([await text("[role=status]"), await isInView("[role=status]")]).toEqual([
    expect.stringMatching(/^Incomplete/),
    true,
  ]);
  await trust();
  expect([await page.title(), await text("[role=status]"), await isInView("#report h1")]).toEqual([
    "Verified · Verify receipts",
    "Verified Not checked: chains",
    true,
  ]);
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/verifier-first-screen.png` });
});

test("signed fields, matched content and a cut-off answer are shown as text", async () => {
  const decision = { outcome: "declined", risk_level: "high", output_truncated: true };
  const receipt = JSON.stringify(createReceipt({ decision, metadata: { case: MARKUP } }));
  const { headline, text } = await openTrustedVerifier({ ...FILES, "receipt.json": receipt });
  expect(await headline()).toContain("The answer was cut off");
  for (const expected of ["outcome: declined", "risk level: high", MARKUP, "input 1", '{"n":1}'])
    expect(await text("#report")).toContain(expected);
});

test("removing a file by keyboard keeps the focus in the list, and then moves it to the file input", async () => {
  const { page, after } = await openTrustedVerifier({ "receipt.json": FILES["receipt.json"] });
  await page.getByRole("button", { name: "Remove receipt.json" }).focus();
  for (const expectedId of ["remove issuer.pub", "files"]) {
    await after(page.keyboard.press("Enter"));
    expect(await page.evaluate(() => document.activeElement.id)).toBe(expectedId);
  }
});

test("the verdict goes with the first keystroke in an option", async () => {
  const { page, after, text } = await openTrustedVerifier(FILES);
  await page.click("#options summary");
  await page.evaluate(() =>
    addEventListener("input", () => {
      globalThis.reportAfterInput ??= document.querySelector("#report").textContent;
    }),
  );
  await after(page.locator("[name=jobs]").pressSequentially("x"));
  expect(await page.evaluate(() => [globalThis.reportAfterInput, document.activeElement.name])).toEqual(["", "jobs"]);
  expect(await text()).toContain("“Threads” must be a whole number");
});

test("the verdict goes when a folder is dropped, before the browser has listed it", async () => {
  const { page, drop, write } = await openTrustedVerifier(FILES);
  write("more/README", "text");
  await page.evaluate(() =>
    addEventListener("drop", () => {
      globalThis.resultAfterDrop = document.querySelector("#result").textContent.trim();
    }),
  );
  await drop("more");
  expect(await page.evaluate(() => globalThis.resultAfterDrop)).toBe("Listing the folder…");
});

test("an empty folder is named", async () => {
  const { page, path, after } = await openVerifier();
  mkdirSync(path("empty/inner"), { recursive: true });
  await dropPaths(page, [path("empty")]);
  await after(page.getByText("has no files").waitFor());
});
