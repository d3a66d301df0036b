/** The committed tree, installed as users install it. It compiles SQLite twice, and installs PyTorch. */
import {
  chmodSync,
  chownSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { inProject } from "../helpers/cli.ts";
import { lackingPython, tinyModel } from "../helpers/engine.ts";
import { lackingProgram } from "../helpers/needs.ts";
import {
  expectApiUse,
  expectTypes,
  installedConfer,
  type Project,
  succeed,
  withoutPython,
} from "../release/support.ts";

const NOBODY = 65534;
const user = process.getuid?.() === 0 ? NOBODY : undefined;
const patience = { timeout: 3_600_000 };

const root = mkdtempSync(join(tmpdir(), "confer-"));
const clone = join(root, "clone");
let tarball: string;

function usersFolder(name: string) {
  const folder = join(root, name);
  mkdirSync(folder);
  if (user) chownSync(folder, user, user);
  return folder;
}

/** An empty project of a user who is not root, and whose home is empty too. */
function emptyProject(name: string, node = process.execPath): Project {
  const cwd = usersFolder(name);
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ type: "module" }));
  if (user) chownSync(join(cwd, "package.json"), user, user);
  const env = {
    ...{
      HOME: join(root, "home"),
      XDG_CACHE_HOME: undefined,
      CONFER_CACHE: undefined,
      CONFER_PYTHON: undefined,
    },
    ...{ npm_config_cache: undefined, npm_config_userconfig: undefined },
    PATH: [dirname(node), process.env.PATH].join(delimiter),
    // SQLite is compiled even where a binary could be downloaded, against this Node's own headers.
    ...{ npm_config_build_from_source: "true", npm_config_nodedir: dirname(dirname(node)) },
    ...{ CFLAGS: "-O0", CXXFLAGS: "-O0", JOBS: "2", PIP_COMPILE: "false" },
  };
  return { cwd, user, node, env };
}

const npm = (args: string[], project: Project) =>
  succeed(["npm", ...args, "--no-audit", "--no-fund"], project);

const sqliteVersion = ({ cwd }: Project) =>
  JSON.parse(readFileSync(join(cwd, "node_modules/better-sqlite3/package.json"), "utf8")).version;

beforeAll(async () => {
  chmodSync(root, 0o755);
  usersFolder("home");
  await succeed(["git", "clone", "--quiet", "--no-hardlinks", inProject(""), clone], { cwd: root });
  symlinkSync(inProject("node_modules"), join(clone, "node_modules"));
  await npm(["pack", "--pack-destination", root], { cwd: clone });
  tarball = join(
    root,
    readdirSync(root).find((name) => name.endsWith(".tgz")),
  );
  // Git refuses another user's repository.
  if (user) await succeed(["chown", "-R", "-P", "-h", String(user), clone], { cwd: root });
}, patience.timeout);

afterAll(() => rmSync(root, { recursive: true, force: true, maxRetries: 5 }));

describe(`from the tarball, on Node.js ${process.version}`, patience, () => {
  let project: Project;
  beforeAll(async () => {
    project = emptyProject("tarball");
    await npm(["install", tarball], project);
  }, patience.timeout);

  test("the library has its types", () => expectTypes(project));

  test("API models need no Python", () => expectApiUse(withoutPython(project)));

  test.skipIf(lackingPython())("training installs its own engine", async () => {
    cpSync(await tinyModel(), join(project.cwd, "tiny"), { recursive: true });
    await succeed(["chmod", "-R", "a+rX", "tiny"], { cwd: project.cwd });
    writeFileSync(join(project.cwd, "empty.yaml"), "");
    const data = "node_modules/confer-agents/examples/groups.jsonl";
    const flags = "--config empty.yaml --model tiny --steps 2 --out adapter --json".split(" ");
    const { status, stdout, stderr } = await installedConfer(["train", "grpo", data, ...flags], project);
    expect(status, stderr).toBe(0);
    expect(stderr).toContain("Installing PyTorch");
    expect(JSON.parse(stdout).steps).toBe(2);
    expect(existsSync(join(project.cwd, "adapter/adapter_model.safetensors"))).toBe(true);
  });
});

describe.skipIf(lackingProgram("micromamba"))("on conda-forge's newest Node.js", patience, () => {
  const node = join(root, "newest/bin/node");
  beforeAll(async () => {
    const prefix = join(root, "newest");
    await succeed(["micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", "nodejs"], {
      cwd: root,
    });
    console.log(`The newest Node.js is ${await succeed([node, "--version"], { cwd: root })}`);
  }, patience.timeout);

  test("the tarball needs no install script, and so no Python or compiler", async () => {
    const project = emptyProject("no-scripts", node);
    await npm(["install", tarball, "--ignore-scripts"], project);
    expect(sqliteVersion(project)).toMatch(/^13\./);
    const bare = withoutPython(project);
    await expectApiUse(bare);
    if (Number.parseInt(process.versions.node, 10) >= 22) return;
    const older = await installedConfer(["doctor"], {
      ...project,
      env: { ...project.env, PATH: process.env.PATH },
    });
    expect(older.stdout).toMatch(/needs Node\.js 22\. .* npm install better-sqlite3@12/);
  });

  test("a git URL builds itself", async () => {
    const project = emptyProject("git", node);
    await npm(["install", `git+file://${clone}`, "--allow-git=root"], project);
    await expectTypes(project);
    await expectApiUse(withoutPython(project));
  });
});
