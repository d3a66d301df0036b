/** Samplers answer apart, by reasoning and by program, and a judge settles on one answer. */
import type { Task } from "../../core/types.ts";
import { defineEnvironment, type Environment, type Role } from "../environment.ts";
import {
  accepts,
  type Computation,
  computed,
  correctness,
  type Reasoning,
  reasoned,
  type Wording,
  workedSolution,
} from "./work.ts";

interface State {
  task: Task;
  reasonings: Reasoning[];
  computations: Computation[];
  ruling: string | null;
}

const ADVICE =
  "You are the judge of these attempts, any of which may be wrong. Check them against the problem.";

export function aggregate(wording: Wording, samplers: number): Environment {
  const reasoner: Omit<Role<State>, "name"> = {
    observe: ({ task }) => wording.reason(task),
    step: (state, reply, tools) => ({ ...state, reasonings: [...state.reasonings, reasoned(reply, tools)] }),
    reward: async ({ reply }, judge) => ({ local: await correctness({ reply }, judge) }),
    solve: workedSolution,
  };
  const tool: Omit<Role<State>, "name"> = {
    observe: ({ task }) => wording.compute(task),
    step: async (state, reply, tools) => ({
      ...state,
      computations: [...state.computations, await computed(reply, tools)],
    }),
    reward: async ({ after }, judge) => ({ local: await correctness(after.computations.at(-1), judge) }),
  };
  const copies = (name: string, role: Omit<Role<State>, "name">): Role<State>[] =>
    Array.from({ length: samplers }, (_, i) => ({ ...role, name: samplers > 1 ? `${name}-${i + 1}` : name }));
  const attempts = ({ reasonings, computations }: State): string[] => [
    ...reasonings.map((work, i) => wording.reasoning(`Reasoning ${i + 1}`, work)),
    ...computations.map((work, i) => wording.computation(`Program ${i + 1}`, work)),
  ];

  return defineEnvironment<State>({
    name: "math",
    sandbox: true,
    turns: 1,
    accepts,
    start: (task) => ({ task, reasonings: [], computations: [], ruling: null }),
    done: ({ ruling }) => ruling !== null,
    answer: ({ ruling }) => ruling ?? "",
    roles: [
      ...copies("reasoner", reasoner),
      ...copies("tool", tool),
      {
        name: "judge",
        observe: (state) => wording.reason(state.task, attempts(state), ADVICE),
        step: (state, ruling) => ({ ...state, ruling }),
        reward: async ({ reply }, judge) => ({ team: await correctness({ reply }, judge) }),
        solve: workedSolution,
      },
    ],
  });
}
