// A team on an API, which may ask you about one question in five: those where it most needs you.
//   node examples/budget.js questions.csv openai:gpt-4o-mini
import { run } from "confer-agents";

const [data = "questions.csv", model = "openai:gpt-4o-mini"] = process.argv.slice(2);

const summary = await run(
  { data, model, agents: 3, rounds: 2, expert: "terminal", budget: 0.2, out: "results.csv" },
  { onEvent: (event) => event.type === "status" && console.error(event.line) },
);

console.log(`${summary.correct} of ${summary.tasks} right, and ${summary.expertCalls} put to the expert.`);
for (const { message, tasks } of summary.errors) console.error(`${tasks} failed: ${message}`);
if (summary.failed) process.exitCode = 1;
