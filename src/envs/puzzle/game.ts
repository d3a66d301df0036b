/** What a puzzle adds to its rules so that teams can play it, and what its two forms share. */
import type { Task } from "../../core/types.ts";
import { type Puzzle, simulate } from "../../worlds/puzzle.ts";
import type { World } from "../../worlds/world.ts";
import type { Environment, FormOptions } from "../environment.ts";

export interface Game<W extends World, A> {
  puzzle: Puzzle<W, A>;
  program: ProgramForm<W, A>;
  moves: MoveForm<W, A>;
  /** The rules, told of a picture of the board. A puzzle that has them has the image forms too. */
  pictureRules?: string;
}

export interface PuzzleOptions extends FormOptions {
  /** The board is shown as a picture, and nothing in the text tells of it. */
  pictured: boolean;
}

export interface ProgramForm<W, A> {
  /** A Python program that searches for a solution and prints it. */
  source(world: W): string;
  /** The reward for a plan that solves the puzzle. */
  prize(world: W, plan: A[]): number;
  /** A plan's shaping reward is the rise in this, so going round in circles earns nothing. */
  potential(world: W): number;
}

export interface MoveForm<W, A> {
  /** The system message of a compact prompt. */
  brief: string;
  /** What a longer prompt says of the moves and of the lines below. */
  legend: string;
  /** Each reply that is allowed, with its action. */
  options(world: W): Map<string, A>;
  /** What is close at hand, which is all that the mover sees of the board. */
  near(world: W): string;
  /** What the scout sees. The lines that vary least come first, since a shared prefix is computed once. */
  view(world: W): string;
  /** Where on the board the view is taken, if the board does not show it. */
  focus?(world: W): string;
  turns(start: W): number;
  /** The position is plainly beyond saving, so the episode may end. */
  lost?(world: W): boolean;
}

export interface Progress<W, A> {
  world: W;
  /** The actions that were accepted, which lead from the task's start to `world`. */
  played: A[];
  note?: string;
}

/** The parts of an environment that are the same in each form. */
export function basics<W extends World, A>(
  puzzle: Puzzle<W, A>,
): Omit<Environment<Progress<W, A>>, "roles" | "turns"> {
  return {
    name: puzzle.name,
    accepts: (task) => task.world?.type === puzzle.name,
    start: (task: Task) => ({ world: task.world as W, played: [] }),
    done: ({ world }) => puzzle.solved(world),
    answer: ({ played }) => `Final answer: ${JSON.stringify(played)}`,
    board: ({ world }) => puzzle.board(world),
    note: ({ note }) => note,
  };
}

/** Plays a plan on the board. One that is refused changes nothing but the note. */
export function commit<W extends World, A>(
  puzzle: Puzzle<W, A>,
  { world, played }: Progress<W, A>,
  plan: A[] | null,
): Progress<W, A> {
  if (!plan?.length) return { world, played, note: "No action could be read." };
  const outcome = simulate(puzzle, world, plan, played.length);
  if (outcome.refused !== undefined) return { world, played, note: `Refused. ${outcome.refused}` };
  const note = puzzle.solved(outcome.end) ? "Solved." : "Played, and not yet solved.";
  return { world: outcome.end, played: [...played, ...plan], note };
}
