// Runs the manual's examples in order. In their expected output, "…" stands for anything.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { expect, test } from "vitest";
import { CLI, createWorkspace } from "./support/records.ts";

const PAGES = [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const toOutputPattern = (text) =>
  new RegExp(
    `^${text
      .trim()
      .replace(/[.*+?^${}()|[\]\\]/g, "\\$&")
      .replaceAll("…", "[^]*")}$`,
  );

/** Each example as a shell command, its standard input, and what it prints. */
function extractExamples(page) {
  return [...readFileSync(page, "utf8").matchAll(/^```(console|js)\n(.*?)^```/gms)].flatMap(([, language, block]) => {
    if (language === "js") {
      const expectedLines = [...block.matchAll(/console\.log\(.*\/\/ (.*)/g)].map(([, comment]) => comment);
      return [["node --input-type=module", block, expectedLines.join("\n")]];
    }
    return block
      .split(/^\$ /m)
      .slice(1)
      .map((step) => [step.slice(0, step.indexOf("\n")), "", step.slice(step.indexOf("\n"))]);
  });
}

test.each(PAGES.filter((page) => extractExamples(page).length))("the examples in %s print what it says", (page) => {
  const { directory, path } = createWorkspace();
  mkdirSync(path("node_modules"));
  for (const [name, target] of [
    ["node_modules/receipt-hash", "."],
    ["examples", "examples"],
    ["vectors", "vectors"],
  ]) {
    symlinkSync(resolve(target), path(name));
  }
  for (const [command, input, expected] of extractExamples(page)) {
    const script = `exec 2>&1; ${command.replaceAll("npx receipt-hash", 'node "$CLI"')}`;
    const { stdout } = spawnSync("bash", ["-c", script], {
      cwd: directory,
      input,
      encoding: "utf8",
      env: { ...process.env, CLI, NO_COLOR: "1" },
    });
    expect(stdout.trim(), command).toMatch(toOutputPattern(expected));
  }
});

test("every error code is documented", () => {
  const codes = [...readFileSync("src/core/errors.ts", "utf8").matchAll(/^ {2}\| "(.*)"/gm)].map(([, code]) => code);
  const manual = readFileSync("docs/library.md", "utf8");
  expect(codes).toContain("invalid-json");
  expect(codes.filter((code) => !manual.includes(`\`${code}\``))).toEqual([]);
});

test("every link between pages leads to a page and a heading that exist", () => {
  const listAnchors = (page) =>
    [...readFileSync(page, "utf8").matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w\s-]/g, "")
        .replaceAll(" ", "-")
        .replace(/-$/, ""),
    );
  const broken = [...PAGES, "CHANGELOG.md"].flatMap((page) =>
    [...readFileSync(page, "utf8").matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? resolve(dirname(page), path) : page;
        return !existsSync(target) || (anchor !== undefined && !listAnchors(target).includes(anchor));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});
