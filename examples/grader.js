// A grader of your own, for which "1 h 30 min" and "90 minutes" are one answer, in votes as in marks.
//   node examples/grader.js openai:gpt-4o-mini
import { run } from "confer-agents";

const [model = "openai:gpt-4o-mini"] = process.argv.slice(2);

/** @type {import("confer-agents").Grader} */
const grader = {
  // The team votes with `read` and `same`. Only `grade` is given the key.
  read(reply) {
    const lastLine = reply.trim().split("\n").at(-1) ?? "";
    const parts = [...lastLine.matchAll(/(\d+(?:\.\d+)?) *(h|min)/g)];
    const minutes = parts.reduce((sum, [, n, unit]) => sum + Number(n) * (unit === "h" ? 60 : 1), 0);
    return parts.length ? `${minutes} min` : null;
  },
  same: async (a, b) => a === b,
  async grade(reply, task, key) {
    const pred = grader.read(reply, task);
    return { pred, correct: pred !== null && pred === grader.read(key.answer, task) };
  },
};

/** @type {import("confer-agents").Example[]} */
const examples = [
  { question: "How long is it from 08:15 to 09:45?", answer: "1 h 30 min" },
  { question: "How long do three lessons of 40 minutes take?", answer: "2 h" },
].map(({ question, answer }, i) => ({ task: { id: `q${i}`, kind: "text", question }, key: { answer } }));

const summary = await run({ model, team: "vote" }, { examples, grader });
console.log(`${summary.correct} of ${summary.tasks} right.`);
