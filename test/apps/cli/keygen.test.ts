import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CLI, createWorkspace } from "../../support/records.ts";

test("keygen keeps the private key private, and never overwrites", () => {
  const { run, path } = createWorkspace({ "half.pub": "mine" });
  expect([run("keygen new").status, statSync(path("new.key")).mode & 0o777]).toEqual([0, 0o600]);
  const key = readFileSync(path("new.key"), "utf8");
  expect([run("keygen new").status, run("keygen half").status]).toEqual([2, 2]);
  expect([
    readFileSync(path("new.key"), "utf8"),
    readFileSync(path("half.pub"), "utf8"),
    existsSync(path("half.key")),
  ]).toEqual([key, "mine", false]);
});

test("with --overlap, the new key inherits the previous key's agents, and the previous key expires", () => {
  const { run, path } = createWorkspace();
  const keys = () => JSON.parse(readFileSync(path("keys.json"), "utf8")).keys;
  const seal = (key, timestamp) => {
    writeFileSync(path("draft"), JSON.stringify({ timestamp: new Date(1000 * timestamp) }));
    return run(`seal draft --private-key ${key}.key --agent a --model m --decision d --input draft --output draft`)
      .stdout;
  };
  expect(run("keygen one --key-set keys.json --agent a --issuer acme").status).toBe(0);
  expect(run("keygen two --key-set keys.json --overlap 60").status).toBe(0);
  const [one, two] = keys();
  expect([one.exp - two.nbf, two]).toMatchObject([61, { agents: ["a"], issuer: "acme" }]);
  const statuses = [seal("one", one.exp - 1), seal("two", two.nbf), seal("one", one.exp)].map(
    (receipt) => run("verify --public-key keys.json", receipt).status,
  );
  expect(statuses).toEqual([0, 0, 1]);

  // A key that is not made changes no set, and another issuer's key ends nothing.
  expect([run("keygen two --key-set keys.json").status, keys()]).toEqual([2, [one, two]]);
  run("keygen other --key-set keys.json --issuer other");
  expect(keys().slice(0, 2)).toEqual([one, two]);
  expect(run("keygen three --key-set keys.json").stderr).toContain("several issuers");
});

test("without --overlap, a server that still signs with the previous key passes", () => {
  const { run, write } = createWorkspace();
  for (const name of ["one", "two"]) expect(run(`keygen ${name} --key-set keys.json`).status).toBe(0);
  write("draft", JSON.stringify({ timestamp: new Date(Date.now() + 86_400_000) }));
  const sealed = run("seal draft --private-key one.key --agent a --model m --decision d --input draft --output draft");
  expect(run("verify --public-key keys.json", sealed.stdout).status).toBe(0);
});

test("keygen leaves no file if a write fails", () => {
  const { path, run } = createWorkspace();
  const command = ['ulimit -f 0; trap "" XFSZ; exec "$@"', "sh", process.execPath, CLI, "keygen", "new"];
  const { status, stderr } = spawnSync("sh", ["-c", ...command], { cwd: path("."), encoding: "utf8" });
  expect([status, stderr]).toEqual([2, expect.stringContaining("new.key")]);
  expect(readdirSync(path(".")).sort()).toEqual(["issuer.key", "issuer.pub"]);
  expect(run("keygen new").status).toBe(0);
});

test("a set's first key has no start, and an empty --overlap is refused", () => {
  const { run, path } = createWorkspace({ "keys.json": "" });
  expect(run("keygen one --key-set keys.json").status).toBe(0);
  expect(run(["keygen", "two", "--key-set", "keys.json", "--overlap", ""]).status).toBe(2);
  expect(JSON.parse(readFileSync(path("keys.json"), "utf8")).keys.map(({ nbf, exp }) => [nbf, exp])).toEqual([
    [undefined, undefined],
  ]);
});
