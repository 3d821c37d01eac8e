// Installs the packed package in an empty project, and starts the runtimes on it.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { buildSync } from "esbuild";
import { chromium } from "playwright-core";

export const getRuntimePath = (name: string): string => resolve("test/runtimes/node_modules/.bin", name);
/** The frameworks, bundlers and test runners. */
export const TOOLS_DIRECTORY = resolve("test/runtimes/tools/node_modules");

export const NO_TELEMETRY_ENV = {
  WRANGLER_SEND_METRICS: "false",
  WRANGLER_HIDE_BANNER: "true",
  DENO_NO_UPDATE_CHECK: "1",
  DO_NOT_TRACK: "1",
  NEXT_TELEMETRY_DISABLED: "1",
  NO_COLOR: "1",
};

export class Project {
  directory = mkdtempSync(join(tmpdir(), "receipt-hash-"));

  /** `source` is what npm installs; by default, the tarball of the build that is in dist/. */
  constructor(source?: string) {
    this.write("package.json", '{"private":true,"type":"module"}');
    const packTarball = () =>
      execFileSync("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", this.directory]).toString();
    this.run(
      "npm",
      "install",
      "--no-audit",
      "--no-fund",
      "--prefer-offline",
      source ?? `./${packTarball().trim().split("\n").at(-1)}`,
    );
  }

  path = (name: string): string => join(this.directory, name);

  write(name: string, content: string | Uint8Array): string {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
    return this.path(name);
  }

  run(command: string, ...args: string[]): string {
    const env = { ...process.env, ...NO_TELEMETRY_ENV, WRANGLER_LOG_PATH: this.path("wrangler.log") };
    return execFileSync(command, args, { cwd: this.directory, env, encoding: "utf8", stdio: "pipe" });
  }

  /** Bundles the module `entry` into the project as `name`. It imports the installed package. */
  add(name: string, entry: string, format: "esm" | "cjs" = "esm"): void {
    buildSync({
      entryPoints: [entry],
      outfile: this.path(name),
      bundle: true,
      format,
      external: ["receipt-hash", "node:*"],
    });
  }

  /** Bundles as a user's bundler would, with no settings. */
  bundle(code: string): string {
    const stdin = { contents: code, resolveDir: this.directory };
    return buildSync({ stdin, bundle: true, format: "esm", write: false }).outputFiles[0].text;
  }

  remove() {
    rmSync(this.directory, { recursive: true });
  }
}

export async function startHttpServer(handler: RequestListener) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { address, url: `http://${address}`, close: () => server.close().closeAllConnections() };
}

export function launchChromium() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"]).toString().trim();
  return chromium.launch({ executablePath, args: ["--disable-quic"] });
}

/** Opens a page that runs `script` as a module, under a Content Security Policy. Resolves to the JSON that it logs. */
export async function runInChromium<Result>(script: string, policy: string): Promise<Result> {
  const server = await startHttpServer((request, response) => {
    const isScript = request.url === "/script.js";
    response.writeHead(200, {
      "content-type": isScript ? "text/javascript" : "text/html",
      "content-security-policy": policy,
    });
    response.end(
      isScript ? script : '<!doctype html><meta charset="utf-8"><script type="module" src="script.js"></script>',
    );
  });
  const browser = await launchChromium();
  try {
    const page = await browser.newPage();
    const loggedResult = new Promise<Result>((resolve, reject) => {
      page
        .on("console", (message) => message.type() === "log" && resolve(JSON.parse(message.text())))
        .on("pageerror", reject);
    });
    await page.goto(server.url, { waitUntil: "commit" });
    return await loggedResult;
  } finally {
    await browser.close();
    server.close();
  }
}
