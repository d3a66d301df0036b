import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { setting, usualReply } from "../cli/support.ts";
import { confer } from "../helpers/cli.ts";
import { jsonl, tempFolder } from "../helpers/files.ts";
import { lackingProgram } from "../helpers/needs.ts";
import { readJsonl, taskNumber } from "../helpers/scripted.ts";
import { failure } from "../helpers/server.ts";
import { allEnded, family, lackingDisk, smallDisk, under } from "./support.ts";

const single = ["run", "q.jsonl", "--team", "single", "--json"];
const runIdIn = ({ stderr }) => /--resume (\S+)/.exec(stderr)[1];

test("a server that hangs, limits its rate or sends rubbish fails only the tasks that it never answers", async () => {
  const atOnce = { "retry-after-ms": "0" };
  const faults = [
    () => new Promise(() => {}),
    () => ({ headers: atOnce, body: "<html>\x1b[2J" }),
    (tries) => tries === 1 && { ...failure(429, "Slow down."), headers: atOnce },
    (tries) => tries === 1 && { raw: (response) => response.destroy() },
    () => "\0\ud800 }{",
  ];
  const { cwd, model, server } = await setting(7, (request) => {
    const tries = server.requests.filter(({ prompt }) => prompt === request.prompt).length;
    return faults[taskNumber(request.prompt)]?.(tries) || usualReply(request);
  });
  const first = await confer([...single, ...model, "--timeout", "2", "--retries", "1", "--out", "o.jsonl"], {
    cwd,
  });
  const marks = () => readJsonl(join(cwd, "o.jsonl")).map(({ correct }) => correct);
  expect([first.status, marks()]).toEqual([1, [null, null, true, false, false, false, true]]);
  expect(first.stderr).not.toContain("\x1b");
  faults.length = 0;
  const before = server.requests.length;
  expect((await confer(["run", "--resume", runIdIn(first)], { cwd })).status).toBe(0);
  expect(
    server.requests
      .slice(before)
      .map(({ prompt }) => taskNumber(prompt))
      .sort(),
  ).toEqual([0, 1]);
  expect(marks()).toEqual([true, false, true, false, false, false, true]);
});

describe.runIf(process.platform === "linux")("no process is left behind", () => {
  const sleeper = "import subprocess\nsubprocess.run(['sleep', '987'])\ndef f(): return 1";

  test.each([
    ["SIGINT", 130],
    ["SIGKILL", null],
  ])("by a user's program, after %s", async (signal, status) => {
    const { cwd, model } = await setting(2);
    const running = confer(["run", "q.jsonl", ...model, "--command", "sleep 987 & wait"], { cwd });
    const started = await family(running.child.pid, /^sleep 987/);
    running.child.kill(signal);
    expect((await running).status).toBe(status);
    await allEnded(started);
  });

  test.skipIf(lackingProgram("bwrap")).each(["SIGINT", "SIGKILL"])(
    "by the sandbox, after %s",
    async (signal) => {
      const cwd = tempFolder({ "r.jsonl": jsonl([{ tests: "assert f() == 1", response: sleeper }]) });
      const running = confer(["grade", "r.jsonl"], { cwd });
      const started = await family(running.child.pid, /^sleep 987/);
      running.child.kill(signal);
      await running;
      await allEnded(started);
    },
  );
});

test("a kill while --out is written leaves the earlier file, and the next write clears up", async () => {
  const { cwd, model, server } = await setting(2);
  writeFileSync(join(cwd, "o.jsonl"), "earlier");
  const fs = 'import fs from "node:fs"; import { syncBuiltinESMExports as sync } from "node:module";';
  const hook = `${fs} fs.promises.rename = () => process.kill(process.pid, "SIGKILL"); sync();`;
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(hook)}` };
  const killed = await confer([...single, ...model, "--out", "o.jsonl"], { cwd, env });
  expect([killed.status, readFileSync(join(cwd, "o.jsonl"), "utf8")]).toEqual([null, "earlier"]);
  expect(readdirSync(cwd)).toContainEqual(expect.stringContaining(".partial"));
  await confer(["run", "--resume", /Run (\S+)/.exec(killed.stderr)[1]], { cwd });
  expect([readJsonl(join(cwd, "o.jsonl")).length, server.requests.length]).toEqual([2, 2]);
  expect(readdirSync(cwd)).toEqual([".confer", "o.jsonl", "q.jsonl"]);
});

describe.skipIf(lackingDisk())("a full disk", () => {
  test("under --out keeps the earlier file, and a resume writes the new one without a call", async () => {
    const { cwd, model, server } = await setting(2);
    const disk = await smallDisk(64);
    const out = join(disk.path, "o.jsonl");
    writeFileSync(out, "earlier");
    disk.fill();
    const full = await confer([...single, ...model, "--out", out], { cwd });
    expect([full.status, full.stderr]).toEqual([1, expect.stringContaining("o.jsonl: the disk is full")]);
    expect([readdirSync(disk.path).sort(), readFileSync(out, "utf8")]).toEqual([
      [".filler", "o.jsonl"],
      "earlier",
    ]);
    disk.makeRoom();
    await confer(["run", "--resume", runIdIn(full)], { cwd });
    expect([readJsonl(out).length, server.requests.length]).toEqual([2, 2]);
  });

  test("under standard output fails the command, even when part of the result fits", async () => {
    const { cwd, model } = await setting(2);
    const disk = await smallDisk(64);
    const log = join(disk.path, "log");
    writeFileSync(log, "x");
    disk.fill();
    writeFileSync(log, "x".repeat(4090), { flag: "r+" });
    const program = under("sh", "-c", 'exec "$@" >> "$0"', log);
    const [ran, shown] = [
      await confer([...single, ...model], { cwd, program }),
      await confer(["data", "show", "q.jsonl"], { cwd, program }),
    ];
    const message = "error: Cannot write standard output: the disk is full. Make room there.\n";
    expect([ran.status, ran.stderr]).toEqual([1, expect.stringContaining(`${message}Finished work is kept`)]);
    expect([shown.status, shown.stderr]).toEqual([1, message]);
  });

  test("under standard error does not stop a run", async () => {
    const { cwd, model } = await setting(2);
    const program = under("sh", "-c", 'exec "$@" 2> /dev/full', "sh");
    const { status, stdout } = await confer([...single, ...model], { cwd, program });
    expect([status, JSON.parse(stdout).tasks]).toEqual([0, 2]);
  });
});
