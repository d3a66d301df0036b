// Plays the environment in environment.js, and prints what each role said.
//   node examples/play.js openai:gpt-4o-mini
import { run } from "confer-agents";
import environment from "./environment.js";

const [model = "openai:gpt-4o-mini"] = process.argv.slice(2);

/** @type {import("confer-agents").Listener} */
function onEvent(event) {
  if (event.type !== "episode") return;
  const { task, outcome, error } = event.episode;
  const said = outcome?.play?.moves.map(({ role, reply }) => `${role}: ${reply}`).join(", ");
  console.log(task.question, said ?? error?.message);
}

const summary = await run({ model, limit: 3 }, { environment, onEvent });
console.log(`${summary.correct} of ${summary.tasks} right.`);
