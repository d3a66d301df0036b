import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, watch } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { allEnded, family, lackingDisk, patiently, smallDisk } from "../faults/support.ts";
import { confer } from "../helpers/cli.ts";
import { lackingPython, tinyModel } from "../helpers/engine.ts";
import { jsonl, tempFolder } from "../helpers/files.ts";
import { numberedRows } from "../helpers/scripted.ts";

const WORKER = /confer_engine/;
const PAIRS = jsonl(["one", "two", "three"].map((word) => ({ prompt: `Say ${word}.`, completion: word })));
const weightsIn = (folder) => readFileSync(join(folder, "adapter_model.safetensors"));

async function training(cwd = tempFolder({ "p.jsonl": PAIRS }), out = join(cwd, "out")) {
  const flags = ["--steps", "120", "--batch-size", "1", "--save-every", "20", "--device", "cpu", "--json"];
  const running = confer(["train", "sft", "p.jsonl", "--model", await tinyModel(), "--out", out, ...flags], {
    cwd,
  });
  const [, runId] = await running.printed(/Run (\S+)\n/);
  const home = join(cwd, ".confer", "runs", runId);
  const checkpoints = join(home, "checkpoints", "sft");
  const started = await family(running.child.pid, WORKER);
  return {
    ...{ running, out, home, checkpoints, started, pid: running.child.pid },
    saved: () => vi.waitFor(() => expect(readdirSync(checkpoints).join()).toContain("step-"), patiently),
    /** Gives the steps that it did not repeat. */
    async resumeExactly() {
      const { status, stdout, stderr } = await confer(["train", "sft", "--resume", runId, "--json"], { cwd });
      expect(status, stderr).toBe(0);
      expect(weightsIn(out).equals(await unbrokenWeights())).toBe(true);
      expect(readdirSync(checkpoints)).toEqual(["final"]);
      return JSON.parse(stdout).resumedSteps;
    },
  };
}

let unbroken: Promise<Buffer> | undefined;

function unbrokenWeights() {
  unbroken ??= training().then(({ running, out }) => running.then(() => weightsIn(out)));
  return unbroken;
}

/** Kills the command and its worker as soon as a save begins in the folder. */
function killWhileSaving({ running, started }, folder) {
  const watcher = watch(folder, (_, name) => {
    if (!name.endsWith(".partial") || !existsSync(join(folder, name))) return;
    watcher.close();
    for (const { pid } of [running.child, ...started]) process.kill(pid, "SIGKILL");
  });
  onTestFinished(() => watcher.close());
}

describe.skipIf(lackingPython())("training", () => {
  test.each([
    ["SIGINT", 130],
    ["SIGKILL", null],
  ])("after %s leaves no worker, and resumes to the weights of an unbroken run", async (signal, status) => {
    const run = await training();
    await run.saved();
    run.running.child.kill(signal);
    expect((await run.running).status).toBe(status);
    await allEnded(run.started);
    expect(await run.resumeExactly()).toBeGreaterThanOrEqual(20);
  });

  test("killed while it writes a checkpoint resumes from the one before", async () => {
    const run = await training();
    await run.saved();
    killWhileSaving(run, run.checkpoints);
    await run.running;
    expect(readdirSync(run.checkpoints).sort()).toEqual([".partial", expect.stringMatching(/^step-/)]);
    expect(await run.resumeExactly()).toBeGreaterThanOrEqual(20);
  });

  test("killed while it writes --out trains no step again, and clears up", async () => {
    const run = await training(undefined, tempFolder());
    killWhileSaving(run, run.out);
    await run.running;
    expect(readdirSync(run.out)).toEqual([expect.stringContaining(".partial")]);
    expect(await run.resumeExactly()).toBe(120);
    expect(readdirSync(run.out)).toEqual(["adapter_config.json", "adapter_model.safetensors"]);
  });

  describe.skipIf(lackingDisk())("on a full disk", () => {
    test("keeps its last checkpoint, and resumes once there is room", async () => {
      const disk = await smallDisk(8192);
      const run = await training();
      mkdirSync(run.home, { recursive: true });
      symlinkSync(disk.path, join(run.home, "checkpoints"));
      await run.saved();
      disk.fill();
      const { status, stderr } = await run.running;
      expect([status, stderr]).toEqual([
        1,
        expect.stringMatching(/last good checkpoint.*disk is full.*--resume/s),
      ]);
      expect(readdirSync(run.checkpoints)).toEqual([expect.stringMatching(/^step-/)]);
      disk.makeRoom();
      expect(await run.resumeExactly()).toBeGreaterThanOrEqual(20);
    });

    test("under --out trains no step again", async () => {
      const disk = await smallDisk(8192);
      disk.fill();
      const run = await training(undefined, disk.path);
      const { status, stderr } = await run.running;
      expect([status, stderr]).toEqual([1, expect.stringMatching(/disk is full.*--resume/s)]);
      expect(readdirSync(disk.path)).toEqual([".filler"]);
      disk.makeRoom();
      expect(await run.resumeExactly()).toBe(120);
    });
  });
});

test.skipIf(lackingPython())(
  "a dead engine fails a run's remaining tasks, and a resume finishes them",
  async () => {
    const cwd = tempFolder({ "q.jsonl": jsonl(numberedRows(40)) });
    const flags = ["--team", "single", "--max-tokens", "16", "--concurrency", "1", "--json"];
    const running = confer(["run", "q.jsonl", "--model", await tinyModel(), ...flags], { cwd });
    const [, runId] = await running.printed(/Run (\S+)\n/);
    const started = await family(running.child.pid, WORKER);
    process.kill(started.find(({ args }) => WORKER.test(args)).pid, "SIGKILL");
    const { status, stdout } = await running;
    expect([status, JSON.parse(stdout).errors]).toMatchObject([
      1,
      [{ message: expect.stringContaining("SIGKILL") }],
    ]);
    const resumed = await confer(["run", "--resume", runId, "--json"], { cwd });
    expect([resumed.status, JSON.parse(resumed.stdout)]).toMatchObject([0, { tasks: 40, failed: 0 }]);
  },
);
