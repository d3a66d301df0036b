// A loss of your own: DPO, which prefers each group's best completion to its worst. It needs Python.
//   node examples/loss.js HuggingFaceTB/SmolLM2-135M-Instruct
import { fileURLToPath } from "node:url";
import { trainOffline } from "confer-agents";

const [model = "HuggingFaceTB/SmolLM2-135M-Instruct"] = process.argv.slice(2);
const BETA = 0.5;

const sum = (/** @type {number[]} */ values = []) => values.reduce((total, value) => total + value, 0);

/** @type {import("confer-agents").Loss} */
const loss = ({ rewards = [] }, scores) => {
  const [best, worst] = [rewards.indexOf(Math.max(...rewards)), rewards.indexOf(Math.min(...rewards))];
  const signs = scores.map((_, i) => Number(i === best) - Number(i === worst));
  const margin = BETA * sum(scores.map((s, i) => signs[i] * (sum(s.logprobs) - sum(s.referenceLogprobs))));
  // The value is -log sigmoid(margin). The engine needs its derivative for each token's log-probability.
  const slope = -BETA / (1 + Math.exp(margin));
  return {
    value: Math.log1p(Math.exp(-margin)),
    derivatives: scores.map(({ logprobs }, i) => ({ logprobs: logprobs.map(() => signs[i] * slope) })),
    metrics: { margin },
  };
};
loss.needs = () => ({ reference: true });

const data = fileURLToPath(new URL("groups.jsonl", import.meta.url));
const { metrics, out } = await trainOffline(
  "grpo",
  { data, model, steps: 6, batchSize: 3, lr: 3e-4, out: "adapter" },
  { loss, onEvent: (event) => event.type === "status" && console.error(event.line) },
);
console.log(`The margin went from 0 to ${metrics.margin.toFixed(3)}. The adapter is in ${out}`);
