/** The built tree, packed and installed. test/slow/install.test.ts adds compiling, git, other users and Nodes. */
import {
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { inProject } from "../helpers/cli.ts";
import { expectApiUse, expectTypes, installedConfer, succeed, withoutPython } from "./support.ts";

const cwd = mkdtempSync(join(tmpdir(), "confer-"));
const home = join(cwd, "node_modules/confer-agents");
const ADDON = "node_modules/better-sqlite3/build/Release/better_sqlite3.node";
const project = withoutPython({ cwd });

const filesIn = (folder: string) =>
  readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());

beforeAll(async () => {
  await succeed(["npm", "pack", "--ignore-scripts", "--pack-destination", cwd], { cwd: inProject("") });
  const tarball = readdirSync(cwd).find((name) => name.endsWith(".tgz"));
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ type: "module" }));
  // npm keeps the locked versions that the tarball needs and drops the rest, so its cache has them all.
  cpSync(inProject("package-lock.json"), join(cwd, "package-lock.json"));
  await succeed(["npm", "install", `./${tarball}`, "--ignore-scripts", "--prefer-offline", "--no-audit"], {
    cwd,
  });
});

afterAll(() => rmSync(cwd, { recursive: true, force: true, maxRetries: 5 }));

test("it holds the engine and the pages, and no junk or path of this machine", () => {
  const files = filesIn(home);
  const engine = filesIn(inProject("engine")).filter((name) => /\.(py|txt)$/.test(name));
  expect(files).toEqual(
    expect.arrayContaining([
      ...["LICENSE", "README.md", "dist/web/console/index.html", "dist/web/report/report.js"],
      ...engine.map((name) => `engine/${name}`),
    ]),
  );
  const junk = /(^|\/)(\.|node_modules|__pycache__|src\/|test\/)|\.(map|pyc|tsbuildinfo|tgz|db)$/;
  expect(files.filter((name) => junk.test(name))).toEqual([]);
  const places = [inProject(""), join(homedir(), ".cache")];
  const telling = (name) => places.some((place) => readFileSync(join(home, name)).includes(place));
  expect(files.filter(telling)).toEqual([]);
});

test("its code imports only the packages that it declares, even where it does so late", () => {
  const { dependencies } = JSON.parse(readFileSync(join(home, "package.json"), "utf8"));
  const imported = filesIn(join(home, "dist"))
    .filter((name) => name.endsWith(".js") && !name.startsWith("web/"))
    .flatMap((name) => [
      ...readFileSync(join(home, "dist", name), "utf8").matchAll(
        /(?:^(?:import|export) .*from |\bimport\(|\brequire\()"((?:@[\w-]+\/)?\w[\w.:-]*)/gm,
      ),
    ])
    .map(([, name]) => name);
  expect(imported).toContain("zod");
  expect(imported.filter((name) => !name.startsWith("node:") && !(name in dependencies))).toEqual([]);
  expect(existsSync(join(cwd, "node_modules/vitest"))).toBe(false);
});

test("its types pass a strict check, and so do the examples", () => expectTypes(project));

test("without SQLite's native module it gives the fix; with it, it runs and serves with no Python", async () => {
  const { stdout } = await installedConfer(["doctor", "--json"], project);
  expect(JSON.parse(stdout)).toEqual(
    expect.arrayContaining([
      {
        name: "SQLite",
        ok: false,
        detail: expect.stringContaining(`${cwd}, run: npm rebuild better-sqlite3`),
      },
      expect.objectContaining({ name: "Local models", ok: false }),
    ]),
  );
  expect(await installedConfer(["tokens", "create", "app"], project)).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^error: SQLite cannot load .* npm rebuild better-sqlite3/),
  });
  cpSync(inProject(ADDON), join(cwd, ADDON));
  await expectApiUse(project);
});
