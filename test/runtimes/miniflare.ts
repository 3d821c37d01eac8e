// Serves a bundled Worker from workerd, with the local R2 that Miniflare provides.
import { createRequire } from "node:module";
import { getRuntimePath } from "./harness.ts";

/** Miniflare's own workerd is the oldest supported one, of April 2026. */
export const WORKERD_PATHS = { oldest: undefined, newest: getRuntimePath("workerd") };

export async function startMiniflare(options, version = "newest") {
  const workerdPath = WORKERD_PATHS[version];
  const { Miniflare } = createRequire(import.meta.url)("miniflare");
  if (workerdPath) process.env.MINIFLARE_WORKERD_PATH = workerdPath;
  else delete process.env.MINIFLARE_WORKERD_PATH;
  // Without `cf: false`, Miniflare downloads request metadata from Cloudflare.
  const miniflare = new Miniflare({
    host: "127.0.0.1",
    port: 0,
    cf: false,
    compatibilityDate: "2026-04-01",
    ...options,
  });
  return { miniflare, url: String(await miniflare.ready) };
}
