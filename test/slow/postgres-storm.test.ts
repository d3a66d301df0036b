import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { seededRandom } from "../../src/core/random.ts";
import { lackingPostgres, postgresServer } from "../helpers/postgres.ts";
import { eventually } from "../server/support.ts";
import { underLoad } from "../store/load.ts";

const KILLS = 6;
/** More tasks come whenever fewer than this are unfinished. */
const BACKLOG = 40;

describe.skipIf(lackingPostgres())("two servers on one PostgreSQL", () => {
  const postgres = postgresServer();

  test("6 kills and a crash of the database under load: every task finishes once", async () => {
    const load = await underLoad(postgres);
    const random = seededRandom("storm");
    let [storming, submitted] = [true, 0];
    const submitting = async () => {
      while (storming) {
        const ended = await load.count("endings").catch(() => 0);
        for (let room = BACKLOG - (submitted - ended); room > 0; room--) await load.submit(submitted++);
        await sleep(200);
      }
    };
    const storm = async () => {
      for (let kill = 0; kill < KILLS; kill++) {
        // Timed by progress: on a busy machine, a server killed by the clock has done next to nothing.
        const enough = (await load.count("endings")) + 5 + random() * 10;
        while ((await load.count("endings")) < enough) await sleep(200);
        if (kill === KILLS / 2) await postgres.crash().then(postgres.start);
        const { process } = load.servers[kill % 2];
        process.child.kill("SIGKILL");
        expect((await process).status).toBeNull();
        load.servers[kill % 2] = await load.start();
      }
      storming = false;
    };
    await Promise.all([storm(), submitting(), load.answerWhile(() => storming)]);
    expect(load.accepted.size).toBe(submitted);
    await load.expectEachEndedOnce();
    console.log({ submitted, calls: load.model.requests.length, webhooks: load.hooks.received.length });
  }, 900_000);

  test("a frozen server loses its tasks, and finishes none of them when it comes back", async () => {
    const load = await underLoad(postgres, ["--concurrency", "4"]);
    let release = (_?: unknown) => {};
    load.gate.open = new Promise((resolve) => (release = resolve));
    await Promise.all([...Array(12).keys()].map(load.submit));
    await eventually(async () => expect(await load.count("tasks where worker is not null")).toBe(8));
    const frozen = load.servers.pop();
    frozen.process.child.kill("SIGSTOP");
    release();
    await load.expectEachEndedOnce();
    frozen.process.child.kill("SIGCONT");
    await frozen.process.printed(/(was taken from this server.*){4}/s);
    load.servers.shift().process.child.kill("SIGKILL");
    load.servers.push(frozen);
    await Promise.all([12, 13].map(load.submit));
    await load.expectEachEndedOnce();
  });
});
