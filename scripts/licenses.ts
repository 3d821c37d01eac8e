// The licences of the packages whose code is in dist/.
import { readdirSync, readFileSync } from "node:fs";

/** Some packages state their licence only in package.json. */
function readLicenseNotice(directory: string): string {
  const { name, version, license, author } = JSON.parse(readFileSync(`${directory}/package.json`, "utf8"));
  const texts = readdirSync(directory)
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .map((file) => readFileSync(`${directory}/${file}`, "utf8").trim());
  if (texts.length === 0 && !license) throw new Error(`${name} is bundled, and states no licence`);
  const statement = `Licence: ${license}. Author: ${author?.name ?? author ?? "not stated"}.`;
  return [`${name} ${version}`, ...(texts.length > 0 ? texts : [statement])].join("\n\n");
}

/** `inputs` are the paths of the bundled files. */
export function formatBundledLicenses(inputs: Iterable<string>): string {
  const directories = [...inputs].flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
  const notices = [...new Set(directories)].sort().map(readLicenseNotice);
  return `${notices.join(`\n\n${"-".repeat(80)}\n\n`)}\n`;
}
