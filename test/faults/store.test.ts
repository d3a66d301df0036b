import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import Sqlite from "better-sqlite3";
import { describe, expect, onTestFinished, test } from "vitest";
import { listRuns } from "../../src/index.ts";
import { tempFolder } from "../helpers/files.ts";
import { lackingPostgres, postgresServer } from "../helpers/postgres.ts";
import { numbered, play } from "../helpers/scripted.ts";
import { DOUBTFUL, served } from "../server/support.ts";
import { lackingDisk, withDisk } from "./support.ts";

async function onSmallDisk(scenario: string) {
  const folder = tempFolder();
  const script = fileURLToPath(new URL("full-disk.ts", import.meta.url));
  const node = [process.execPath, "--import", "tsx", script, scenario, folder];
  const child = spawn("bwrap", [...withDisk(folder, 3908), ...node]);
  onTestFinished(() => void child.kill("SIGKILL"));
  const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr)]);
  expect(stderr).toBe("");
  return JSON.parse(stdout);
}

describe.skipIf(lackingDisk())("a full disk", () => {
  test("a full disk stops a run with a clear error, and it resumes without repeating a finished task", async () => {
    const { error, finished, playedAgain, summary } = await onSmallDisk("run");
    expect(error).toMatch(/^Fault: The workspace cannot be written: database or disk is full/);
    expect(finished.length).toBeGreaterThanOrEqual(5);
    expect(playedAgain.filter((task) => finished.includes(task))).toEqual([]);
    expect(summary).toMatchObject({ tasks: 40, correct: 40, failed: 0 });
  });

  test("on a full disk a server answers 503, and finishes every accepted task once there is room", async () => {
    const { refusal, log, accepted, answers } = await onSmallDisk("serve");
    expect(refusal).toMatchObject({ status: 503, code: "store_unavailable" });
    expect(log).toContain("database or disk is full");
    expect(accepted).toBeGreaterThanOrEqual(3);
    expect(answers).toEqual([...Array(accepted + 1).keys()].map(String));
  });
});

async function twoCommands(place: object) {
  let meet = () => {};
  const met = new Promise<void>((resolve) => (meet = resolve));
  const arrived = new Set();
  const resumes = [];
  const command = (name: string) => {
    const draft = async ({ task }) => {
      if (!arrived.has(name) && arrived.add(name).size === 2) {
        for (const { runId } of await listRuns(place))
          resumes.push(await play({}, place, { examples: numbered(10), resume: runId }).catch(String));
        meet();
      }
      return met.then(() => task);
    };
    return play({ draft }, place, { examples: numbered(10) });
  };
  await Promise.all([command("a"), command("b")]);
  expect(resumes).toEqual(Array(2).fill(expect.stringContaining("is still running")));
  expect(await listRuns(place)).toMatchObject(Array(2).fill({ status: "done", summary: { correct: 10 } }));
}

async function expectRefused(place: object, flag: string) {
  const words = `written by a newer Confer. Upgrade Confer, or pass another ${flag}.`;
  await expect(play({}, place)).rejects.toThrow(words);
  await expect(served(DOUBTFUL, place)).rejects.toThrow(words);
  await expect(listRuns(place)).rejects.toThrow(words);
}

test("two runs share a new workspace, and neither can be resumed while it runs", () =>
  twoCommands({ workspace: tempFolder() }));

test("a second server on a SQLite workspace is refused, and the first serves on", async () => {
  const { workspace, app } = await served({});
  await expect(served({}, { workspace })).rejects.toThrow(/Another `confer serve`.*--database/);
  expect((await app.ended((await app.submit("Question 4?")).id)).result.answer).toBe("4");
});

test("a workspace from a newer version is refused, and not a byte of it changes", async () => {
  const workspace = tempFolder();
  await play({}, { workspace });
  const file = join(workspace, "confer.db");
  new Sqlite(file).exec("pragma user_version = 9999").close();
  const before = readFileSync(file);
  await expectRefused({ workspace }, "--workspace");
  expect(readFileSync(file).equals(before)).toBe(true);
});

describe.skipIf(lackingPostgres())("on PostgreSQL", () => {
  const { fresh, query } = postgresServer();

  test("two runs share a new database, and neither can be resumed while it runs", async () =>
    twoCommands({ database: await fresh() }));

  test("a database from a newer version is refused, and no row of it changes", async () => {
    const database = await fresh();
    await play({}, { database });
    await query("update confer_version set version = 9999", database);
    const dump = () => query("select schema_to_xml(current_schema(), true, false, '')", database);
    const before = await dump();
    await expectRefused({ database }, "--database");
    expect(await dump()).toEqual(before);
  });
});
