// An environment of your own, in one file: one role proposes a digit, and another has the last word.
//   confer run --team examples/environment.js --model MODEL
//   confer train team --team examples/environment.js --model MODEL
const DIGITS = [..."123456789"];
/** @type {Record<string, number[]>} */
const EXTRAS = { train: [0, 1, 2], validation: [3], test: [4] };

const digitIn = (/** @type {string} */ reply) => Number(/[1-9]/.exec(reply)?.[0] ?? 0);

/** @type {import("confer-agents").Environment<{ question: string, proposal: number, verdict: number }>} */
export default {
  name: "squares",
  turns: 2,
  tasks: ({ split }) =>
    DIGITS.flatMap((digit) =>
      EXTRAS[split].map((extra) => ({
        task: {
          id: `${digit}+${extra}`,
          kind: "number",
          question: `Which digit, squared and then increased by ${extra}, gives ${Number(digit) ** 2 + extra}?`,
        },
        key: { answer: digit },
      })),
    ),
  start: (task) => ({ question: task.question, proposal: 0, verdict: 0 }),
  roles: [
    {
      name: "proposer",
      observe: ({ question }) => ({ messages: [{ role: "user", content: question }], choices: DIGITS }),
      step: (state, reply) => ({ ...state, proposal: digitIn(reply) }),
      reward: ({ after }, { key }) => ({ local: Number(String(after.proposal) === key.answer) }),
      solve: (_state, key) => key.answer,
    },
    {
      name: "checker",
      observe: ({ question, proposal }) => ({
        messages: [{ role: "user", content: `${question} A colleague says ${proposal}. What do you say?` }],
        choices: DIGITS,
      }),
      step: (state, reply) => ({ ...state, verdict: digitIn(reply) }),
      reward: ({ after }, { key }) => ({ team: Number(String(after.verdict) === key.answer) }),
      solve: (_state, key) => key.answer,
    },
  ],
  done: ({ proposal, verdict }) => verdict > 0 && verdict === proposal,
  answer: ({ verdict }) => `Final answer: ${verdict}`,
};
