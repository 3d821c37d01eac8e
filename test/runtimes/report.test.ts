// The report, as a browser lays it out.
import { expect, test } from "vitest";
import { createChain, createReceipt, createWorkspace, formatJsonLines, UNTRUSTED_SIGNER } from "../support/records.ts";
import { expectNoHorizontalOverflow, MARKUP, MOBILE_VIEWPORT, openPage, saveScreenshots } from "./page-harness.ts";

async function openReport() {
  const chain = createChain(3000, (sequence) => ({
    timestamp: new Date(sequence === 70 ? 0 : Date.UTC(2026, 0, 1) + sequence ** 0.8 * 2e7).toISOString(),
  }));
  const fork = createReceipt({
    sequence: 801,
    id: "fork",
    previous_hash: chain[799].receipt_hash,
    timestamp: chain[800].timestamp,
  });
  for (let index = 1500; index < 1730; index++) chain[index] = { ...chain[index], metadata: { edited: true } };
  chain.splice(2400, 90);
  const records = [...chain, fork, createReceipt({ id: MARKUP, agent: { id: MARKUP } }, UNTRUSTED_SIGNER), chain[5]];
  const { run, path } = createWorkspace({
    "archive/2026.jsonl": `${formatJsonLines(records)}{"cut":`,
    "archive/notes.txt": "",
  });
  expect(run("verify archive --public-key issuer.pub --report report.html").status).toBe(1);
  return openPage(path("report.html"));
}

test("the report shows totals, causes, gaps and forks, and keeps receipts' text as text", async () => {
  const page = await openReport();
  expect(await page.locator(".totals b").allTextContents()).toEqual(["2,682", "0", "232", "2"]);
  for (const part of ["rect.failed", ".mark.gap", ".mark.fork"])
    expect(await page.locator(`svg ${part}`).count()).toBeGreaterThan(0);
  expect(await page.innerText("body")).toContain(MARKUP);
  await saveScreenshots(page, "report");
});

test("a long group is collapsed on a screen, and prints whole", async () => {
  const page = await openReport();
  const group = page.locator(".group", { hasText: "receipt-hash-mismatch" });
  const rows = group.locator("tbody tr:visible");
  expect(await rows.count()).toBe(10);
  await page.emulateMedia({ media: "print" });
  const countHiddenRows = () => page.$$eval("tr", (all) => all.filter((row) => !row.checkVisibility()).length);
  expect(await countHiddenRows()).toBe(0);
  await page.emulateMedia({ media: "screen" });

  const summary = group.locator("summary");
  await summary.focus();
  const position = await summary.boundingBox();
  await page.keyboard.press("Enter");
  expect(await rows.count()).toBe(200);
  expect(await summary.boundingBox()).toEqual(position);
  expect(await summary.evaluate((element) => element === document.activeElement)).toBe(true);
});

test("a text search finds an id in a collapsed list", async () => {
  const page = await openReport();
  const id = page.getByText("STR-1650", { exact: true });
  expect(await id.isVisible()).toBe(false);
  // A text fragment uses the browser's own search, which automation cannot open.
  await page.goto(`${page.url()}#:~:text=STR%2D1650`);
  await id.waitFor({ state: "visible" });
});

test("on a phone the contents are on the first screen, and each cause links to its list", async () => {
  const page = await openReport();
  await page.setViewportSize(MOBILE_VIEWPORT);
  const contents = await page.getByRole("navigation").boundingBox();
  expect(contents.y + contents.height).toBeLessThan(MOBILE_VIEWPORT.height);
  const links = await page.$$eval("a", (all) =>
    all.map(({ hash, text }) => [text, document.querySelector(hash).textContent]),
  );
  expect(links.map(([text]) => text)).toEqual(
    expect.arrayContaining(["What was not checked", "Trusted keys", "Receipts are missing from a chain"]),
  );
  for (const [text, targetText] of links) expect(targetText).toContain(text);
});

test("on a phone the report fits, and the chart's labels are legible and apart", async () => {
  const page = await openReport();
  await expectNoHorizontalOverflow(page);
  await page.setViewportSize(MOBILE_VIEWPORT);
  const boxes = await page
    .locator("svg > text:visible")
    .evaluateAll((all) => all.map((each) => each.getBoundingClientRect().toJSON()));
  expect(boxes.length).toBeGreaterThan(2);
  for (const box of boxes) {
    expect(box.height).toBeGreaterThanOrEqual(12);
    expect(
      boxes.filter(({ top, left, right }) => top === box.top && left < box.right && right > box.left),
    ).toHaveLength(1);
  }
});
