/** A tool user and a reasoner answer side by side, until they agree. */
import type { Task } from "../../core/types.ts";
import { defineEnvironment, type Environment } from "../environment.ts";
import {
  accepts,
  agree,
  type Computation,
  computed,
  correctness,
  type Reasoning,
  reasoned,
  reasonerScore,
  toolScore,
  type Wording,
  workedSolution,
} from "./work.ts";

interface State {
  task: Task;
  computations: Computation[];
  reasonings: Reasoning[];
  agreed: boolean;
}

const ADVICE =
  "The program and the reasoning have not agreed, and either may be wrong. Look for the mistake.";

export function withTools(wording: Wording): Environment {
  const history = ({ computations, reasonings }: State): string[] =>
    reasonings.flatMap((reasoning, turn) => [
      wording.computation(`Program ${turn + 1}`, computations[turn] as Computation),
      wording.reasoning(`Reasoning ${turn + 1}`, reasoning),
    ]);

  return defineEnvironment<State>({
    name: "math",
    together: true,
    sandbox: true,
    turns: 4,
    accepts,
    start: (task) => ({ task, computations: [], reasonings: [], agreed: false }),
    done: ({ agreed }) => agreed,
    answer: ({ reasonings }) => reasonings.at(-1)?.reply ?? "",
    note,
    roles: [
      {
        name: "tool",
        observe: (state) => wording.compute(state.task, history(state), ADVICE),
        step: async (state, reply, tools) => ({
          ...state,
          computations: [...state.computations, await computed(reply, tools)],
        }),
        reward: async ({ after }, judge) => ({
          team: await correctness(after.reasonings.at(-1), judge),
          local: await toolScore(after.computations.at(-1) as Computation, judge),
        }),
      },
      {
        name: "reasoner",
        observe: (state) => wording.reason(state.task, history(state), ADVICE),
        async step(state, reply, tools) {
          const work = reasoned(reply, tools);
          const agreed = await agree(work.answer, state.computations.at(-1)?.answer, tools);
          return { ...state, reasonings: [...state.reasonings, work], agreed };
        },
        reward: ({ after }, judge) => reasonerScore(after.reasonings.at(-1) as Reasoning, judge),
        solve: workedSolution,
      },
    ],
  });
}

function note({ computations, reasonings, agreed }: State): string {
  if (reasonings.length === computations.length)
    return agreed ? "The answers agree." : "The answers do not agree.";
  const answer = computations.at(-1)?.answer;
  return answer ? `The program gives ${answer}.` : "No program gave an answer.";
}
