/** The paper's form of a puzzle: a tool role writes a search program, and a planner commits a plan. */
import type { Reward } from "../../core/play.ts";
import { fencedBlocks } from "../../grading/code/blocks.ts";
import { simulate } from "../../worlds/puzzle.ts";
import type { World } from "../../worlds/world.ts";
import {
  defineEnvironment,
  type Environment,
  type Observation,
  type Role,
  type Tools,
} from "../environment.ts";
import { chat, ends, fenced } from "../prompting.ts";
import { basics, commit, type Game, type Progress, type PuzzleOptions } from "./game.ts";
import { pictureOf } from "./picture.ts";

type ProgramGame<W extends World, A> = Omit<Game<W, A>, "moves">;

interface Trial<A> {
  program: string;
  output: string;
  plan: A[] | null;
}

interface State<W, A> extends Progress<W, A> {
  /** The latest program, and what came of it. */
  trial?: Trial<A>;
}

const TURNS = 4;
const UNREADABLE = -2;
const REFUSED = -1;
const ACTION_COST = 0.01;
/** How much of each end of a program, its output or its plan a prompt shows. */
const SHOWN_CHARS = { full: 2000, compact: 300 };

export function programForm<W extends World, A>(
  game: ProgramGame<W, A>,
  options: PuzzleOptions,
): Environment {
  return defineEnvironment<State<W, A>>({
    ...basics(game.puzzle),
    sandbox: true,
    turns: TURNS,
    roles: options.solo ? [soloRole(game, options)] : [toolRole(game, options), plannerRole(game, options)],
  });
}

function toolRole<W extends World, A>(game: ProgramGame<W, A>, options: PuzzleOptions): Role<State<W, A>> {
  const { puzzle } = game;
  const job = `Write a Python program, in one \`\`\`python block, that finds a solution and prints it as ${puzzle.format}. It reads no input.`;
  return {
    name: "tool",
    observe: (state) => prompt(game, options, state, job),
    async step(state, reply, tools) {
      const trial = await run(game, state, reply, tools);
      return { ...state, trial, note: `On a copy of the board: ${commit(puzzle, state, trial.plan).note}` };
    },
    reward: ({ before, after }) => rewardOf(game, before, after.trial?.plan),
    solve: ({ world }) => fenced(game.program.source(world), "python"),
  };
}

function plannerRole<W extends World, A>(game: ProgramGame<W, A>, options: PuzzleOptions): Role<State<W, A>> {
  const { puzzle } = game;
  const job = `A teammate's program has proposed a plan, which may be wrong. Decide the plan to play. End with #### and then ${puzzle.format}.`;
  return {
    name: "planner",
    observe: (state) => prompt(game, options, state, job),
    step: (state, reply) => ({ ...state, ...commit(puzzle, state, puzzle.read(reply, state.world)) }),
    reward: ({ before, reply }) => rewardOf(game, before, puzzle.read(reply, before.world)),
    solve({ world }) {
      const plan = puzzle.solve(world);
      return plan ? `#### ${JSON.stringify(plan)}` : undefined;
    },
  };
}

/** The tool role without a planner: what its program prints is played. */
function soloRole<W extends World, A>(game: ProgramGame<W, A>, options: PuzzleOptions): Role<State<W, A>> {
  return {
    ...toolRole(game, options),
    name: "player",
    async step(state, reply, tools) {
      const trial = await run(game, state, reply, tools);
      return { ...commit(game.puzzle, state, trial.plan), trial };
    },
  };
}

function prompt<W extends World, A>(
  { puzzle, pictureRules }: ProgramGame<W, A>,
  { compact, pictured }: PuzzleOptions,
  { world, trial, note }: State<W, A>,
  job: string,
): Observation {
  const shown = (text: string): string => ends(text, compact ? SHOWN_CHARS.compact : SHOWN_CHARS.full);
  const parts = [
    pictured ? "The picture shows the board now." : `The board now:\n${puzzle.show(world)}`,
    trial?.program && `The latest program:\n${fenced(shown(trial.program), "python")}`,
    trial && `Its output:\n${shown(trial.output) || "(nothing)"}`,
    trial?.plan && `The plan read from it: ${shown(JSON.stringify(trial.plan))}`,
    note && `The latest plan: ${note}`,
  ];
  const [rules, picture] = pictured ? [pictureRules, pictureOf(puzzle.board(world))] : [puzzle.rules];
  return { messages: chat(`${rules}\n${job}`, parts.filter(Boolean).join("\n\n"), picture) };
}

async function run<W extends World, A>(
  { puzzle }: ProgramGame<W, A>,
  { world }: State<W, A>,
  reply: string,
  tools: Tools,
): Promise<Trial<A>> {
  const block = fencedBlocks(reply).findLast(({ language }) => /^(py|python3?|)$/i.test(language));
  const program = (block?.text ?? (reply.includes("print(") ? reply : "")).trim();
  if (!program) return { program, output: "No program was found in the reply.", plan: null };
  const { ok, stdout, error = "" } = await tools.python(program);
  return { program, output: `${stdout}\n${error}`.trim(), plan: ok ? puzzle.read(stdout, world) : null };
}

/** The parts add up to twice the simulator's reward, as the planner's do in the method. */
function rewardOf<W extends World, A>(
  { puzzle, program }: ProgramGame<W, A>,
  { world, played }: State<W, A>,
  plan: A[] | null | undefined,
): Partial<Reward> {
  if (!plan?.length) return { local: UNREADABLE };
  const outcome = simulate(puzzle, world, plan, played.length);
  if (outcome.refused !== undefined) return { local: REFUSED };
  const local = (puzzle.solved(outcome.end) ? program.prize(world, plan) : 0) - ACTION_COST * plan.length;
  const process = program.potential(outcome.end) - program.potential(world);
  return { team: local + process, local, process };
}
