import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { Fault, InputError } from "../../src/core/errors.ts";
import { ask, run } from "../../src/index.ts";
import { tempFolder } from "../helpers/files.ts";
import { numbered, play, readJsonl, saying, scriptedAgents, scriptedExpert } from "../helpers/scripted.ts";
import { scriptedServer } from "../helpers/server.ts";

test("the summary's numbers are those worked out by hand", async () => {
  // 0: all right. 1: one right, whom the rest adopt. 2, 3: all wrong, and they ask; the expert gets only 2.
  // 4: all wrong, and two rewrite it rightly in round 1. 5: fails. 6: has no key.
  const script = {
    draft({ task, agent }) {
      if (task === 5) throw new Fault("model", "Down.");
      return task === 0 || (task === 1 && agent === 2) ? task : 99;
    },
    decide({ task, agent, prompt }) {
      if (task === 4) return agent && !prompt.includes(saying(4)) ? "CREATE" : {};
      return [{}, "EVAL 3", "DEFER", "DEFER"][task] ?? {};
    },
  };
  const examples = numbered(7).map((row, i) => (i === 6 ? { task: row.task } : row));
  const { expert } = scriptedExpert(() => 2);
  const { summary } = await play(script, { tokenPrice: "2/10" }, { examples, expert });
  const [generations, decisions] = [6 * 3 + 2, 6 * 3 + 2 * 3];
  const tokens = { input: generations * 10 + decisions * 20, output: generations * 5 + decisions };
  expect(summary).toMatchObject({
    ...{ tasks: 7, keyed: 6, correct: 4, failed: 1, accuracy: 4 / 6, accuracyOfVote: 1 / 6, tokens },
    interval: [expect.closeTo(0.3, 3), expect.closeTo(0.9032, 3)],
    reward: expect.closeTo((4 - 2 * 0.3 - (2 / 3) * 0.03) / 6, 9),
    ...{ expertCalls: 2, deferredShare: 2 / 7, expert: { accuracy: 0.5, declined: 0 } },
    actions: { eval: 16, create: 2, defer: 6 },
    actionsByRound: [
      { eval: 10, create: 2, defer: 6 },
      { eval: 6, create: 0, defer: 0 },
    ],
    cost: expect.closeTo((680 * 2 + 124 * 10) / 1e6, 12),
    errors: [{ message: "Down.", tasks: 1 }],
  });
});

test("rows without a key run, and give no accuracy", async () => {
  const { summary, episode } = await play({}, {}, { examples: [{ task: numbered(1)[0].task }] });
  expect(summary).toMatchObject({ tasks: 1, failed: 0, accuracy: null, interval: null, reward: null });
  expect(episode.pred).toBe("0");
});

describe("concurrency", () => {
  test("counts model calls in flight", async () => {
    const flight = { now: 0, peak: 0 };
    const draft = async ({ task }) => {
      flight.peak = Math.max(flight.peak, ++flight.now);
      await sleep(2);
      flight.now--;
      return task;
    };
    await play({ draft }, { concurrency: 5 }, { examples: numbered(20) });
    expect(flight.peak).toBe(5);
  });

  test("a slow task holds nobody up, and --out keeps the input's order", async () => {
    const out = join(tempFolder(), "new", "out.jsonl");
    const finished = [];
    let release = () => {};
    const others = new Promise((resolve) => (release = resolve));
    const onEvent = (event) =>
      event.type === "episode" && finished.push(event.episode.position) === 29 && release();
    const draft = ({ task }) => (task ? task : others.then(() => task));
    await play({ draft }, { out, concurrency: 4 }, { examples: numbered(30), onEvent });
    expect(finished.at(-1)).toBe(0);
    expect(readJsonl(out).map(({ id }) => id)).toEqual(numbered(30).map(({ task }) => task.id));
  });

  test("tasks that wait for a person leave room, and answers in any order reach the right task", async () => {
    const waiting = [];
    const answer = (task) =>
      new Promise((resolve) => {
        if (waiting.push(() => resolve(task)) === 8) for (const release of waiting.reverse()) release();
      });
    const { expert } = scriptedExpert(answer, { person: true });
    const script = { draft: () => 99, decide: () => "DEFER" };
    const { summary } = await play(script, { concurrency: 1 }, { examples: numbered(8), expert });
    expect(summary.correct).toBe(8);
  });
});

describe("the budget", () => {
  const needy = { draft: () => 999, decide: ({ task }) => ({ DEFER: (task + 1) / 200 }) };

  test.each([
    [0.29, 100, 29, 64],
    [0.25, 10, 2, 1],
    [0, 5, 0, 8],
    [1, 5, 5, 8],
  ])("%d of %i tasks goes to the %i neediest", async (budget, tasks, count, concurrency) => {
    const { expert, asked } = scriptedExpert((task) => sleep(2, task));
    const examples = numbered(tasks);
    const { summary, calls } = await play(needy, { budget, concurrency }, { examples, expert });
    expect(asked()).toEqual(
      examples
        .slice(tasks - count)
        .map(({ task }) => task.id)
        .sort(),
    );
    expect(summary).toMatchObject({ expertCalls: count, correct: count, failed: 0 });
    expect(calls).toHaveLength(tasks * 6);
  });

  test("is not spent below a threshold that is given", async () => {
    const parts = { examples: numbered(10), ...scriptedExpert() };
    expect((await play(needy, { budget: 0.5, threshold: 0.042 }, parts)).summary.expertCalls).toBe(2);
  });
});

describe("faults", () => {
  const failing = (error) => ({ draft: ({ task }) => (task === 2 ? Promise.reject(error) : task) });

  test.each([
    [new Fault("model", "Down."), "model"],
    [new TypeError("Down."), "confer"],
  ])("%s fails one task, which counts against accuracy", async (error, component) => {
    const out = join(tempFolder(), "out.jsonl");
    const { summary, episodes } = await play(failing(error), { out }, { examples: numbered(4) });
    expect(summary).toMatchObject({ correct: 3, failed: 1, accuracy: 0.75 });
    expect(episodes[2].error.component).toBe(component);
    expect(readJsonl(out)[2]).toMatchObject({ id: "t2", gold: "2", correct: null, error: "Down." });
  });

  test("a fatal one stops further calls, and the rest count as failed", async () => {
    const script = failing(new Fault("model", "No quota.", { fatal: true }));
    const { summary, calls } = await play(
      script,
      { concurrency: 1, team: "single" },
      { examples: numbered(50) },
    );
    expect(calls.length).toBeLessThanOrEqual(4);
    expect(summary).toMatchObject({
      tasks: 50,
      failed: 51 - calls.length,
      accuracy: (calls.length - 1) / 50,
    });
  });

  test.each([
    [new Fault("model", "Down."), { name: "Fault", component: "model" }],
    [new Fault("sandbox", "Down."), { name: "Fault", component: "sandbox" }],
    [new InputError("Down."), { name: "InputError" }],
  ])("ask throws its one task's fault (%#)", async (error, kind) => {
    const { models } = scriptedAgents(failing(error));
    const asking = ask("Question 2?", { workspace: tempFolder() }, { models });
    await expect(asking).rejects.toMatchObject({ ...kind, message: "Down." });
  });
});

describe("mixed models", () => {
  async function server() {
    const started = await scriptedServer(() => saying(0));
    onTestFinished(() => started.close());
    return { url: started.url, names: () => started.requests.map(({ body }) => body.model).sort() };
  }
  const voting = (options) =>
    run({ team: "vote", workspace: tempFolder(), ...options }, { examples: numbered(1) });

  test("agents take them in turn, each on its own server", async () => {
    const [first, second] = [await server(), await server()];
    await voting({ model: ["a", "b"], baseUrl: [first.url, second.url] });
    expect([first.names(), second.names()]).toEqual([["a", "a"], ["b"]]);
  });

  test("more than three models are each an agent", async () => {
    const { url, names } = await server();
    await voting({ model: ["a", "b", "c", "d"], baseUrl: url });
    expect(names()).toEqual(["a", "b", "c", "d"]);
  });

  test("settings that cannot be matched up are refused", async () => {
    const { url } = await server();
    await expect(voting({ model: ["a", "b", "c"], baseUrl: [url, url] })).rejects.toThrow(/each of the 3/);
    await expect(voting({ model: "a", baseUrl: url, adapter: "x" })).rejects.toThrow(/is for local models/);
    await expect(voting({ model: "a", baseUrl: url, adapter: "agent4=x" })).rejects.toThrow(
      /agent1, agent2, agent3/,
    );
    await expect(voting({})).rejects.toThrow(/Name a model with --model/);
  });
});

test("a person is shown a repeated question once, but two boards that differ in case are two", async () => {
  const shown = async (prose) => {
    const examples = ["Board: ooo xxx", "Board: OOO xxx"].map((question, i) => ({
      task: { id: `t${i}`, kind: "text", question, prose },
    }));
    const { expert, questions } = scriptedExpert(() => "Left.", { person: true });
    await play({ draft: () => "Up.", decide: () => "DEFER" }, {}, { examples, expert });
    return questions.length;
  };
  expect([await shown(undefined), await shown(true)]).toEqual([1, 2]);
});
