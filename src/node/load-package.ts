// Loads the packages that must stay out of a user's bundle: a native addon, and optional ones that may not be installed.
import { isAbsolute } from "node:path";

/** The key of a thread's environment data. Its program is a string, so it has no path of its own to resolve from. */
export const RESOLUTION_PATHS_KEY = "receipt-hash:resolution-paths";

/** Webpack answers `typeof __filename` at build time, and wrongly for an ES module. */
function getCommonJsPath(): string {
  try {
    return __filename;
  } catch {
    return "";
  }
}

/**
 * The paths to resolve a package from. A bundler empties `import.meta.url` or fixes it to a path on the build machine,
 * so the bundle's file and the main script follow. Never the working directory: it may hold what is being audited.
 */
export function listResolutionPaths(): string[] {
  const paths = [getCommonJsPath(), process.argv[1] ?? ""].filter((path) => isAbsolute(path));
  const inherited = process.getBuiltinModule("node:worker_threads").getEnvironmentData(RESOLUTION_PATHS_KEY) ?? [];
  return [import.meta.url, ...paths, ...(inherited as string[])].filter(Boolean);
}

export function loadPackage<Exports>(name: string): Exports {
  // Bundlers follow an imported `createRequire`, and leave this one alone.
  const { createRequire } = process.getBuiltinModule("node:module");
  let missing: unknown;
  for (const from of listResolutionPaths()) {
    try {
      return createRequire(from)(name);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "MODULE_NOT_FOUND") throw error;
      missing ??= error;
    }
  }
  throw missing;
}
