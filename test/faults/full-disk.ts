/** Runs where the given folder is a small disk: fills it midway through a scenario, and prints what happened. */
import { rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Model } from "../../src/core/types.ts";
import { run } from "../../src/run/run.ts";
import { serve } from "../../src/server/serve.ts";

const [scenario, folder = ""] = process.argv.slice(2);
const workspace = join(folder, "workspace");
const filler = join(folder, "filler");

function fill() {
  const { bavail, bsize } = statfsSync(folder);
  writeFileSync(filler, Buffer.alloc(bavail * bsize));
}

const played: number[] = [];
let gate: Promise<unknown> = Promise.resolve();
const model: Model = {
  name: "echo",
  async generate({ messages }) {
    const number = Number(/Question (\d+)/.exec(JSON.stringify(messages))?.[1]);
    played.push(number);
    await gate;
    return { text: `Final answer: ${number}`, finish: "stop", usage: { input: 1, output: 1 } };
  },
  choose: () => Promise.reject(new Error("One agent decides nothing.")),
};

async function runScenario() {
  const examples = Array.from({ length: 40 }, (_, i) => ({
    task: { id: `t${i}`, kind: "number" as const, question: `Question ${i}?` },
    key: { answer: String(i) },
  }));
  const parts = { models: [model], examples };
  const finished: number[] = [];
  let resume: string | undefined;
  const onEvent = (event) => {
    if (event.type === "started") resume = event.runId;
    if (event.type === "episode" && finished.push(event.episode.position) === 5) fill();
  };
  const error = await run({ workspace, team: "single", concurrency: 2 }, { ...parts, onEvent }).catch(String);
  rmSync(filler);
  played.length = 0;
  const summary = await run({ workspace }, { ...parts, resume });
  return { error, finished, playedAgain: played, summary };
}

async function serveScenario() {
  const stop = new AbortController();
  const log: string[] = [];
  const onEvent = (event) => void (event.type === "status" && log.push(event.line));
  let ended: Promise<void> | undefined;
  const { url, service } = await new Promise((onListening) => {
    const parts = { models: [model], signal: stop.signal, onEvent, onListening };
    ended = serve({ workspace, port: 0, team: "single" }, parts);
  });
  const { token } = await service.access.tokens.create("app", "client");
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const ids: string[] = [];
  async function submit() {
    const body = JSON.stringify({ question: `Question ${ids.length}?`, kind: "number" });
    const response = await fetch(`${url}/v1/tasks`, { method: "POST", headers, body });
    const { id, error } = await response.json();
    if (id) ids.push(id);
    return error && { status: response.status, code: error.code };
  }
  let release = (_?: unknown) => {};
  gate = new Promise((resolve) => (release = resolve));
  while (ids.length < 3) await submit();
  fill();
  release();
  let refusal: object | undefined;
  while (!refusal) refusal = await submit();
  const accepted = ids.length;
  rmSync(filler);
  await submit();
  const answers = [];
  for (const id of ids) {
    const task = await (await fetch(`${url}/v1/tasks/${id}?wait=120`, { headers })).json();
    answers.push(task.result?.answer);
  }
  stop.abort();
  await ended;
  return { refusal, log: log.join("\n"), accepted, answers };
}

console.log(JSON.stringify(await (scenario === "run" ? runScenario() : serveScenario())));
