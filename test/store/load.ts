/** Traffic for several `confer serve` processes on one database, and the check that each task ended once. */
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { tempFolder } from "../helpers/files.ts";
import { saying, taskNumber } from "../helpers/scripted.ts";
import { scriptedServer } from "../helpers/server.ts";
import { ADMIN_TOKEN, startServer } from "../server/process.ts";
import { client, eventually, receiver, setEnv } from "../server/support.ts";

/** The database itself notes every write to a task's ending, so that a second one cannot hide the first. */
const AUDIT = `create table endings (id text);
  create function note() returns trigger language plpgsql as
    'begin insert into endings values (new.id); return null; end';
  create trigger noted after update of finished_at on tasks for each row execute function note()`;

/** The agents are right and sure on even questions, and want the expert on odd ones. */
export async function underLoad(postgres, flags: string[] = []) {
  const database = await postgres.fresh();
  setEnv("CONFER_WEBHOOK_SECRET", "a secret of the operator's");
  const hooks = await receiver();
  const gate = { open: Promise.resolve() as Promise<unknown> };
  const model = await scriptedServer(async ({ prompt }) => {
    await gate.open;
    const number = taskNumber(prompt);
    return prompt.includes("EVAL")
      ? number % 2 && prompt.includes("DEFER")
        ? "DEFER"
        : "EVAL 1"
      : saying(number);
  });
  onTestFinished(model.close);
  const all = [
    "--database",
    database,
    "--agents",
    "2",
    "--lesson-count",
    "0",
    "--webhook-origin",
    hooks.origin,
  ];

  /** Each has a folder of its own, as on another machine. */
  async function start() {
    const { process, ready } = startServer(tempFolder(), model.url, [
      ...all,
      "--rate-limit",
      "1000000",
      ...flags,
    ]);
    return { process, ...(await ready()) };
  }
  const servers = await Promise.all([start(), start()]);
  await postgres.query(AUDIT, database);

  /** Sends a request to each server in turn, until one replies. */
  let turn = 0;
  async function insist(method: string, path: string, body?: object, headers = {}) {
    for (;;) {
      const { url } = servers[turn++ % servers.length];
      const reply = await client(url, ADMIN_TOKEN)
        .send(method, path, body, headers)
        .catch(() => undefined);
      if (reply && reply.status !== 503) return reply;
      await sleep(20);
    }
  }

  const accepted = new Map<string, number>();
  async function submit(number: number) {
    const body = { question: `Question ${number}?`, kind: "number", webhook: hooks.origin };
    const reply = await insist("POST", "/v1/tasks", body, { "idempotency-key": `k${number}` });
    expect(reply.status).toBe(202);
    accepted.set(reply.body.id, number);
  }

  const count = async (from: string) =>
    Number((await postgres.query(`select count(*) from ${from}`, database))[0].count);

  async function answerWhile(more: () => boolean | Promise<boolean>) {
    while (await more()) {
      const { items } = (await insist("GET", "/v1/inbox?limit=20")).body;
      if (!items.length) await sleep(100);
      for (const { id, preview } of items)
        expect((await insist("POST", `/v1/inbox/${id}/answer`, { text: `On ${preview}` })).status).toBe(200);
    }
  }

  async function expectEachEndedOnce() {
    await answerWhile(async () => (await count("tasks where finished_at is null")) > 0);
    for (const [id, number] of accepted) {
      const { result } = (await insist("GET", `/v1/tasks/${id}`)).body;
      expect(result?.text).toBe(number % 2 ? `On Question ${number}?` : saying(number));
    }
    const asked = [...accepted.values()].filter((number) => number % 2).length;
    const counts = await Promise.all(["tasks", "endings", "episodes", "inbox", "lessons"].map(count));
    expect(counts).toEqual([accepted.size, accepted.size, accepted.size, asked, asked]);
    await eventually(() =>
      expect(new Set(hooks.received.map(({ headers }) => headers["webhook-id"])).size).toBe(accepted.size),
    );
  }
  return {
    database,
    servers,
    gate,
    model,
    hooks,
    accepted,
    start,
    submit,
    count,
    answerWhile,
    expectEachEndedOnce,
  };
}
