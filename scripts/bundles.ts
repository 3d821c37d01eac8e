// Bundles the JavaScript in dist/. Node loads a few large files several times faster than hundreds of small ones.
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { type BuildOptions, type BuildResult, build, type Plugin } from "esbuild";

export const ENTRY_NAMES = ["index", "hash", "node"];
const THREAD_PROGRAM_DIRECTORY = "src/node/threads/programs";

const COMMONJS = {
  format: "cjs",
  platform: "node",
  // Jest rejects `import()`, and elsewhere it would start Node's ES module loader.
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "undefined" },
  external: ["#threads/*"],
} satisfies BuildOptions;

function bundle(options: BuildOptions): Promise<BuildResult> {
  // Bundling turns constants into variables, which V8 reads at each use unless `minifySyntax` inlines them.
  return build({ bundle: true, minifySyntax: true, target: "es2023", metafile: true, ...options });
}

/**
 * The entries share chunks, and therefore one error class. Libraries stay external. Whitespace is kept, because
 * minifying it removes the `@__PURE__` annotations that users' bundlers need for tree shaking.
 */
async function bundleModules(): Promise<BuildResult> {
  const result = await bundle({
    entryPoints: Object.fromEntries(ENTRY_NAMES.map((name) => [name === "index" ? "main" : name, `src/${name}.ts`])),
    outdir: "dist",
    format: "esm",
    platform: "neutral",
    packages: "external",
    external: ["#*"],
    splitting: true,
    chunkNames: "chunks/[name]-[hash]",
  });
  // The main entry takes the hashing exports from hash.js, so that a bundler drops main.js whole if only they are used.
  const hashExports = result.metafile?.outputs["dist/hash.js"].exports;
  writeFileSync("dist/index.js", `export { ${hashExports} } from "./hash.js";\nexport * from "./main.js";\n`);
  return result;
}

/** For loaders that cannot `require` an ES module, such as Jest's. Libraries are inlined, since some are ES modules. */
function bundleCommonJs(): Promise<BuildResult> {
  mkdirSync("dist/commonjs");
  for (const name of ENTRY_NAMES) {
    const script = `module.exports = { __esModule: true, ...require("./library.cjs").${name} };\n`;
    writeFileSync(`dist/commonjs/${name}.cjs`, script);
  }
  const contents = ENTRY_NAMES.map((name) => `export * as ${name} from "./${name}.ts";`).join("");
  return bundle({ ...COMMONJS, stdin: { contents, resolveDir: "src" }, outfile: "dist/commonjs/library.cjs" });
}

/** Every run of the command would otherwise parse a megabyte of libraries that few runs use. */
const externalOnDemandPackages: Plugin = {
  name: "external-on-demand-packages",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^[@a-z]/ }, ({ kind }) => (kind === "dynamic-import" ? { external: true } : undefined)),
};

/** `hash` never reaches the imports of the other subcommands. */
const externalOtherSubcommands: Plugin = {
  name: "external-other-subcommands",
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\// }, ({ kind, path }) =>
      kind === "dynamic-import" && !path.startsWith("./hash") ? { external: true } : undefined,
    ),
};

/** `hash` has a bundle of its own. With the other subcommands, hashing a small file takes 88 ms instead of 67. */
function bundleCommands(): Promise<BuildResult>[] {
  const launcher = 'require(process.argv[2] === "hash" ? "./cli-hash.cjs" : "./cli-main.cjs");';
  writeFileSync("dist/cli.cjs", `#!/usr/bin/env node\n${launcher}\n`);
  return Object.entries({ main: [], hash: [externalOtherSubcommands] }).map(([name, plugins]) =>
    bundle({
      ...COMMONJS,
      entryPoints: ["src/apps/cli/main.ts"],
      outfile: `dist/cli-${name}.cjs`,
      plugins: [externalOnDemandPackages, ...plugins],
      minify: true,
    }),
  );
}

/** Embeds each as a string that is compiled on first use. Parsing them would add 25 ms to the start of every thread. */
const embedOnDemandPackages: Plugin = {
  name: "embed-on-demand-packages",
  setup({ onResolve, onLoad }) {
    const namespace = "on-demand";
    onResolve({ filter: /^[@a-z][^:]*$/ }, ({ kind, path }) =>
      kind === "dynamic-import" ? { path, namespace } : undefined,
    );
    onLoad({ filter: /./, namespace }, async ({ path }) => {
      const { outputFiles } = await bundle({ ...COMMONJS, entryPoints: [path], minify: true, write: false });
      const source = JSON.stringify(`(module, exports, require) => {${outputFiles?.[0].text}}`);
      return { contents: `require("node:vm").runInThisContext(${source})(module, exports, require);` };
    });
  },
};

/** A thread's program ships as a string, so that it still starts after a user's bundler has moved every file. */
async function bundleThreadProgram(fileName: string): Promise<BuildResult> {
  const entryPoints = [`${THREAD_PROGRAM_DIRECTORY}/${fileName}`];
  const result = await bundle({
    ...COMMONJS,
    entryPoints,
    plugins: [embedOnDemandPackages],
    minify: true,
    write: false,
  });
  mkdirSync("dist/threads", { recursive: true });
  const script = `module.exports = ${JSON.stringify(result.outputFiles?.[0].text)};\n`;
  writeFileSync(`dist/threads/${basename(fileName, ".ts")}.cjs`, script);
  return result;
}

/** Resolves to the paths of all the bundled files. */
export async function buildBundles(): Promise<string[]> {
  const results = await Promise.all([
    bundleModules(),
    bundleCommonJs(),
    ...bundleCommands(),
    ...readdirSync(THREAD_PROGRAM_DIRECTORY).map(bundleThreadProgram),
  ]);
  return results.flatMap(({ metafile }) => Object.keys(metafile?.inputs ?? {}));
}
