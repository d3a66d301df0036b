/** Several servers and commands on one real PostgreSQL. */
import { readdirSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { Fault } from "../../src/core/errors.ts";
import { listRuns, openAskExpert } from "../../src/index.ts";
import { confer } from "../helpers/cli.ts";
import { tempFolder } from "../helpers/files.ts";
import { lackingPostgres, PASSWORD, postgresServer } from "../helpers/postgres.ts";
import { numbered, play, scriptedExpert } from "../helpers/scripted.ts";
import { client, DOUBTFUL, eventsIn, eventually, served, setEnv } from "../server/support.ts";
import { ask, OUTVOTED, range, SMALL, settled, teach } from "../service/learning-support.ts";
import { underLoad } from "./load.ts";

function latch<T>(value: T) {
  let release = () => {};
  const held = new Promise<T>((resolve) => (release = () => resolve(value)));
  return { held, release };
}

describe.skipIf(lackingPostgres())("PostgreSQL", () => {
  const postgres = postgresServer();

  test("of two servers, one is killed under load, and every task finishes once", async () => {
    const load = await underLoad(postgres, ["--concurrency", "4"]);
    const { held, release } = latch(undefined);
    load.gate.open = held;
    await Promise.all(range(0, 20).map(load.submit));
    await eventually(async () => expect(await load.count("tasks where worker is not null")).toBe(8));
    const [killed, survivor] = load.servers;
    killed.process.child.kill("SIGKILL");
    await killed.process;
    release();
    await Promise.all(range(20, 30).map(load.submit));
    await load.expectEachEndedOnce();
    expect(load.hooks.received).toHaveLength(30);
    await eventually(async () =>
      expect(await listRuns({ database: load.database })).toMatchObject([
        { command: "serve", status: "running" },
      ]),
    );
    const runs = JSON.stringify(await survivor.admin.get("/v1/runs"));
    survivor.process.child.kill("SIGTERM");
    const { status, stdout, stderr } = await survivor.process;
    expect(status).toBe(0);
    expect(runs + stdout + stderr).not.toContain(PASSWORD);
  });

  test("a caller follows, on one server, a task that another plays, and ask_expert shares their inbox", async () => {
    const database = await postgres.fresh();
    const { held, release } = latch(1);
    const first = await served({ ...DOUBTFUL, draft: () => held }, { database });
    const { id } = await first.app.submit("Question 1?");
    await eventually(() => expect(first.calls).not.toEqual([]));
    const second = await served(DOUBTFUL, { database });
    const app = client(second.url, first.app.token);
    expect((await app.get(`/v1/tasks/${id}`)).status).toBe("working");
    const events = app.get(`/v1/tasks/${id}/events`);
    release();
    const { questionId } = await app.waiting(id);
    await first.ana.post(`/v1/inbox/${questionId}/answer`, { text: "7" });
    const seen = eventsIn(await events);
    expect(seen.filter(({ type }) => type === "draft")).toHaveLength(3);
    expect([seen.at(-1).task.result.text, second.calls]).toEqual(["7", []]);

    const tool = await openAskExpert({ database });
    onTestFinished(tool.close);
    const call = tool.run({ question: "Who signs refunds?" });
    await second.ana.post(`/v1/inbox/${(await second.ana.questions(1))[0].id}/answer`, { text: "Finance." });
    expect(await call).toMatchObject({ status: "answered", text: "Finance." });
    await expect(served(DOUBTFUL, { database, agents: 2 })).rejects.toThrow("for another team");
  });

  test("one server trains at a time, and all of them serve what it promotes", async () => {
    const options = {
      ...SMALL,
      leastHeldOut: 1,
      budget: 1,
      database: await postgres.fresh(),
      workspace: tempFolder(),
    };
    const { held, release } = latch(0);
    const decide = ({ task }) => (task % 2 ? { DEFER: 0.9, CREATE: 0.1 } : {});
    const start = () => served({ ...OUTVOTED, decide, create: () => held }, options, scriptedExpert());
    const [a, b] = await Promise.all([start(), start()]);
    await teach(a, range(0, 24));
    const replies = await Promise.all([a, b].map(({ admin }) => admin.post("/v1/versions")));
    expect(replies.map(({ status }) => status).sort()).toEqual([202, 409]);
    release();
    expect((await settled(a, "v1")).status).toBe("current");
    await eventually(() =>
      expect([a, b].map(({ service }) => service.versions.current.label)).toEqual(["v1", "v1"]),
    );
    await b.admin.post("/v1/versions/v0/rollback");
    await eventually(() => expect(a.service.versions.current.label).toBe("v0"));
    expect((await ask(a, 100)).version).toBe("v0");
  });

  test("a server outlasts a crash of the database, and says so meanwhile", async () => {
    const { held, release } = latch(5);
    const { app, log, calls } = await served({ draft: () => held }, { database: await postgres.fresh() });
    const { id } = await app.submit("Question 5?");
    await eventually(() => expect(calls).not.toEqual([]));
    await postgres.crash();
    release();
    const refused = await app.post("/v1/tasks", { question: "Question 6?" });
    await postgres.start();
    expect([refused.status, refused.body.error.code]).toEqual([503, "store_unavailable"]);
    expect((await app.ended(id)).result.answer).toBe("5");
    expect(log.join("\n")).toContain("The store failed, in the database");
    expect(log.join("\n")).not.toContain(PASSWORD);
  });

  test("a run that was cut off, and resumed elsewhere, neither asks the expert nor ends the run", async () => {
    const database = await postgres.fresh();
    const { held, release } = latch(1);
    const { expert, asked } = scriptedExpert();
    const stale = play({ ...DOUBTFUL, draft: () => held }, { database }, { expert });
    const { runId } = await eventually(async () => (await listRuns({ database }))[0] ?? expect.fail());
    const resume = () => play(DOUBTFUL, { database }, { expert, resume: runId });
    await expect(resume()).rejects.toThrow("still running");
    // As the database does to a process that has been silent for too long.
    const cut = "select pg_terminate_backend(pid) from pg_locks where locktype = 'advisory' and objsubid = 1";
    const own = `${cut} and (classid::bigint << 32 | objid::bigint)::text = (select owner from runs)`;
    await eventually(() => postgres.query(own, database).then(resume));
    release();
    await expect(stale).rejects.toThrow("Another process resumed run");
    expect([asked(), (await listRuns({ database }))[0].status]).toEqual([["t0"], "done"]);
  });

  test("the URL comes from a flag, confer.yaml or the environment, and is never saved or shown", async () => {
    const database = await postgres.fresh();
    const workspace = tempFolder();
    const down = () => Promise.reject(new Fault("model", "Down."));
    const { runId } = (await play({ draft: down }, { database, workspace }, { examples: numbered(2) }))
      .summary;
    setEnv("CONFER_DATABASE_URL", database);
    const { summary } = await play({}, { workspace }, { examples: numbered(2), resume: runId });
    expect([summary.correct, readdirSync(workspace)]).toEqual([2, []]);
    const cwd = tempFolder({ "confer.yaml": `database: ${database}` });
    const { stdout } = await confer(["runs", "--json"], { cwd, env: { CONFER_DATABASE_URL: "" } });
    expect(JSON.parse(stdout)).toMatchObject([{ runId, status: "done" }]);
    expect(stdout + JSON.stringify(await postgres.query("select * from runs", database))).not.toContain(
      PASSWORD,
    );
  });

  test("a URL that cannot be used is refused in words that do not hold its password", async () => {
    const good = await postgres.fresh();
    await postgres.query("create database latin encoding 'LATIN1' template template0");
    for (const [database, words] of [
      [good.replace(PASSWORD, `${PASSWORD}2`), "password authentication failed"],
      [good.replace("/postgres?", "/missing?"), '"missing" does not exist'],
      [good.replace("/postgres?", "/latin?"), "ENCODING 'UTF8'"],
      [good.replace(/host=[^&]+/, `host=${tempFolder()}`), "See that it runs"],
      [good.replace(PASSWORD, `1/${PASSWORD}`), "percent-encoded"],
      [good.replace(PASSWORD, `1#${PASSWORD}`), "percent-encoded"],
      [good.replace("@/", "@["), "cannot be used"],
      [good.replace("postgres:", "mysql:"), "is not PostgreSQL's"],
    ]) {
      const error = await listRuns({ database }).catch((caught) => caught);
      expect(error).toMatchObject({ name: "InputError", message: expect.stringContaining(words) });
      expect(error.stack).not.toContain(PASSWORD);
    }
  });
});
