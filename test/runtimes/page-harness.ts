// Drives the two pages in Chromium. Set SCREENSHOTS to a directory to keep screenshots: wide, narrow, dark and printed.
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import axe from "axe-core";
import { afterAll, expect, onTestFinished } from "vitest";
import { createWorkspace } from "../support/records.ts";
import { launchChromium } from "./harness.ts";

export const MARKUP = '<img src=x onerror="document.title=1"></td></table><script>document.title=1</script>';
export const [DESKTOP_VIEWPORT, MOBILE_VIEWPORT] = [
  { width: 1280, height: 800 },
  { width: 320, height: 720 },
];

const browser = await launchChromium();
afterAll(() => browser.close());

/** The test fails if the page makes a request, violates its own policy, throws, or lets a file's text become markup. */
export async function openPage(file) {
  const page = await browser.newPage({ viewport: DESKTOP_VIEWPORT });
  const [pageUrl, faults] = [pathToFileURL(file).href, []];
  page
    .on(
      "request",
      (request) => /^(?:blob|about):/.test(request.url()) || request.url() === pageUrl || faults.push(request.url()),
    )
    .on("console", (message) => message.type() === "error" && faults.push(message.text()))
    .on("pageerror", (error) => faults.push(error));
  await page.goto(pageUrl);
  onTestFinished(async () => {
    const images = await page.locator("img").count();
    await page.close();
    expect({ faults, images }).toEqual({ faults: [], images: 0 });
  });
  return page;
}

export async function expectNoHorizontalOverflow(page) {
  await page.setViewportSize(MOBILE_VIEWPORT);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(MOBILE_VIEWPORT.width);
  await page.setViewportSize(DESKTOP_VIEWPORT);
}

/** Runs axe-core in both colour schemes, at both widths. */
export async function expectAccessible(page) {
  await page.evaluate(axe.source);
  for (const [colorScheme, viewport] of [
    ["dark", MOBILE_VIEWPORT],
    ["light", DESKTOP_VIEWPORT],
  ]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(viewport);
    const { violations } = await page.evaluate("axe.run()");
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes.map(({ html }) => html.slice(0, 100))}`)).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(viewport.width);
  }
}

export async function saveScreenshots(page, name) {
  if (!process.env.SCREENSHOTS) return;
  const getOutputPath = (suffix) => join(process.env.SCREENSHOTS, `${name}-${suffix}`);
  await page.screenshot({ path: getOutputPath("wide.png"), fullPage: true });
  await page.emulateMedia({ colorScheme: "dark" });
  await page.screenshot({ path: getOutputPath("dark.png"), fullPage: true });
  await page.pdf({ path: getOutputPath("printed.pdf"), format: "A4" });
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize(MOBILE_VIEWPORT);
  await page.screenshot({ path: getOutputPath("narrow.png"), fullPage: true });
  await page.setViewportSize(DESKTOP_VIEWPORT);
}

export async function dropPaths(page, files) {
  const session = await page.context().newCDPSession(page);
  const data = { items: [], files, dragOperationsMask: 1 };
  for (const type of ["dragEnter", "dragOver", "dragOver", "drop"])
    await session.send("Input.dispatchDragEvent", { type, x: 300, y: 150, data });
}

/** The verifier, beside a workspace with these files. Each action waits for the run that it starts. */
export async function openVerifier(files = {}) {
  const [page, testWorkspace] = [await openPage(resolve("dist/verify.html")), createWorkspace(files)];
  const after = async (action) => {
    await action;
    await page.waitForSelector("#result[aria-busy=false]", { state: "attached", timeout: 120_000 });
  };
  const row = (name) => page.locator(`#items li[data-name="${name}"]`);
  return {
    ...testWorkspace,
    page,
    row,
    after,
    give: (...names) => after(page.setInputFiles("#files", names.map(testWorkspace.path))),
    giveFolder: (name) => after(page.setInputFiles("#folder", testWorkspace.path(name))),
    /** Drops the files as a file manager does, and waits until the first is listed. */
    async drop(...names) {
      await dropPaths(page, names.map(testWorkspace.path));
      await after(row(names[0]).waitFor());
    },
    trust: (name = "issuer.pub") => after(row(name).getByRole("checkbox").check()),
    choose: (name, role) => after(row(name).locator("select").selectOption(role)),
    click: (label) => after(page.getByRole("button", { name: label }).first().click()),
    async set(name, value) {
      await page.locator("#options").evaluate((options) => options.setAttribute("open", ""));
      const field = page.locator(`[name=${name}]`);
      await after(typeof value === "boolean" ? field.setChecked(value) : field.fill(value));
    },
    headline: async () => (await page.textContent("#report h1")).trim(),
    text: (selector = "#result") => page.locator(selector).innerText(),
    roles: () =>
      page.$$eval("#items li", (rows) =>
        Object.fromEntries(rows.map((each) => [each.dataset.name, each.querySelector("select").value])),
      ),
    async save(label) {
      const [download] = await Promise.all([
        page.waitForEvent("download"),
        page.getByRole("link", { name: label }).click(),
      ]);
      return readFileSync(await download.path(), "utf8");
    },
  };
}

/** Opens the verifier, gives it `files` and the issuer's key, and trusts that key. */
export async function openTrustedVerifier(files) {
  const verifier = await openVerifier(files);
  await verifier.give(...new Set([...Object.keys(files), "issuer.pub"]));
  await verifier.trust();
  return verifier;
}
