import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { allEnded, family, patiently } from "../faults/support.ts";
import { confer } from "../helpers/cli.ts";
import { lackingPython, tinyModel } from "../helpers/engine.ts";
import { jsonl, tempFolder } from "../helpers/files.ts";
import { freePort } from "../helpers/port.ts";
import { largestGap } from "../helpers/weights.ts";

const PAIRS = Array.from({ length: 7 }, (_, i) => ({
  prompt: `Say ${i}.`,
  completion: `${i} `.repeat(i + 1),
}));
const LOOPBACK = { GLOO_SOCKET_IFNAME: "lo" };

async function workplace(steps: number) {
  const cwd = tempFolder({ "pairs.jsonl": jsonl(PAIRS) });
  const flags = `--device cpu --precision float32 --batch-size 3 --lr 1e-4 --save-every 2 --steps ${steps}`;
  const args = ["train", "sft", "pairs.jsonl", "--model", await tinyModel(), ...flags.split(" "), "--json"];
  const train = (out: string, more = "") =>
    confer([...args, "--out", out, ...more.split(" ").filter(Boolean)], { cwd, env: LOOPBACK });
  const gapFromOneProcess = async (out: string) => {
    expect(await train("alone")).toMatchObject({ status: 0 });
    return largestGap(join(cwd, out), join(cwd, "alone"));
  };
  return { cwd, train, gapFromOneProcess };
}

describe.skipIf(lackingPython())("training on several ranks", () => {
  test.each(["--ranks 2", "--ranks 2 --shard"])(
    "a killed rank ends the run with a clear error, and it resumes: %s",
    async (flags) => {
      const { cwd, train, gapFromOneProcess } = await workplace(40);
      const running = train("ranked", flags);
      const [, runId] = await running.printed(/Run (\S+)/);
      await checkpointOf(cwd, runId);
      const members = await family(running.child.pid, /--ranked/);
      process.kill(members.findLast(({ args }) => args.includes("--ranked")).pid, "SIGKILL");
      const { status, stderr } = await running;
      expect(status).toBe(1);
      expect(stderr).toMatch(/last good checkpoint.*ranks ended.*Rank \d was killed by SIGKILL.*--resume/s);
      await allEnded(members);

      const resumed = await confer(["train", "sft", "--resume", runId, "--json"], { cwd });
      expect(resumed).toMatchObject({ status: 0 });
      expect(JSON.parse(resumed.stdout).resumedSteps).toBeGreaterThan(0);
      expect(await gapFromOneProcess("ranked")).toBeLessThan(1e-5);
    },
  );

  test("no rank outlives the command, even one that is killed while it waits for a machine", async () => {
    const { cwd, train } = await workplace(100_000);
    const training = train("a", "--ranks 2");
    await checkpointOf(cwd, (await training.printed(/Run (\S+)/))[1]);
    const waiting = train("b", `--machines 2 --rendezvous 127.0.0.1:${await freePort()}`);
    const members = [
      ...(await family(training.child.pid, /--ranked/)),
      ...(await family(waiting.child.pid, /confer_engine.launch/)),
    ];
    for (const { child } of [training, waiting]) child.kill("SIGKILL");
    await allEnded(members);
  });

  test("a second machine joins with `confer worker`, and ends with the first", async () => {
    const { cwd, train, gapFromOneProcess } = await workplace(4);
    const place = `--machines 2 --rendezvous 127.0.0.1:${await freePort()}`;
    const second = confer(["worker", ...place.split(" ")], { cwd, env: LOOPBACK });
    expect(await train("both", `${place} --shard`)).toMatchObject({ status: 0 });
    expect(await second).toMatchObject({ status: 0, stdout: "The first machine has finished.\n" });
    expect(await gapFromOneProcess("both")).toBeLessThan(1e-5);
  });

  test("a team's rollouts and updates run on sharded ranks", async () => {
    const flags =
      "--device cpu --ranks 2 --shard --steps 2 --batch-size 2 --eval-limit 2 --turns 2 --max-tokens 6 --json";
    const args = ["train", "team", "plan-path", "--model", await tinyModel(), ...flags.split(" ")];
    const { status, stdout, stderr } = await confer(args, { cwd: tempFolder() });
    expect(status, stderr).toBe(0);
    expect(JSON.parse(stdout).after).toMatchObject({ tasks: 2, failed: 0 });
  });
});

function checkpointOf(cwd: string, runId: string) {
  const folder = join(cwd, ".confer", "runs", runId, "checkpoints", "sft");
  return vi.waitFor(
    () => expect(readdirSync(folder)).toContainEqual(expect.stringMatching(/^step-/)),
    patiently,
  );
}
