/** A puzzle played one move a turn, for models too small to write a search program. */
import type { Reward } from "../../core/play.ts";
import type { World } from "../../worlds/world.ts";
import { defineEnvironment, type Environment, type Role } from "../environment.ts";
import { chat } from "../prompting.ts";
import { basics, commit, type Game, type Progress, type PuzzleOptions } from "./game.ts";
import { pictureOf } from "./picture.ts";

interface State<W, A> extends Progress<W, A> {
  /** The scout's choice in this turn. */
  proposal?: string;
}

const ILLEGAL = -0.5;

const JOBS = {
  scout: "You are the scout. Propose the next move to the mover.",
  mover: "You are the mover. The scout, who sees more than you, has proposed a move. Make the next move.",
  player: "Make the next move.",
};
const PICTURE_JOBS = {
  ...JOBS,
  mover: "You are the mover. The scout has proposed a move. Make the next move.",
};
const WHICH_WAY = "Which way next?";

/** The text of the prompts: `wide` is the scout's, and `near` the mover's. */
interface Telling<W> {
  rules: string;
  jobs: typeof JOBS;
  wide(state: { world: W }): string;
  near(world: W): string;
}

export function movesForm<W extends World, A>(game: Game<W, A>, options: PuzzleOptions): Environment {
  const { puzzle, moves } = game;
  const { solo, compact, pictured } = options;
  const { rules, jobs, wide, near } = (pictured ? inPictures : inWords)(game, compact);
  const narrow = ({ world, proposal }: State<W, A>): string =>
    `${near(world)}\nScout: ${proposal ?? "nothing"}`;
  const move: Role<State<W, A>>["step"] = (state, reply) =>
    commit(puzzle, state, planOf(game, state.world, reply));
  const propose: Role<State<W, A>>["step"] = (state, reply) => {
    const proposal = choiceOf(game, state.world, reply);
    return { ...state, proposal, note: proposal ? `Proposes ${proposal}.` : "No move could be read." };
  };
  const role = (name: keyof typeof JOBS, see: typeof narrow, step: typeof move): Role<State<W, A>> => ({
    name,
    step,
    observe(state) {
      const choices = [...moves.options(state.world).keys()];
      const full = `${rules}\n${jobs[name]} Reply with only one of: ${choices.join(", ")}.`;
      const picture = pictured ? pictureOf(puzzle.board(state.world)) : undefined;
      return { messages: chat(compact ? moves.brief : full, see(state), picture), choices };
    },
    reward: ({ before, reply }) => rewardOf(game, before, reply),
    solve: ({ world }) => [...moves.options(world)].find(([, action]) => nears(game, world, action))?.[0],
  });
  return defineEnvironment<State<W, A>>({
    ...basics(puzzle),
    turns: (task) => moves.turns(task.world as W),
    done: ({ world }) =>
      puzzle.solved(world) ||
      moves.lost?.(world) ||
      ![...moves.options(world).values()].some((action) => puzzle.apply(world, action)),
    roles: solo ? [role("player", wide, move)] : [role("scout", wide, propose), role("mover", narrow, move)],
  });
}

function inWords<W extends World, A>({ puzzle, moves }: Game<W, A>, compact: boolean): Telling<W> {
  return {
    rules: `${puzzle.rules}\n${moves.legend}`,
    jobs: JOBS,
    wide: ({ world }) =>
      compact
        ? moves.view(world)
        : [puzzle.show(world), moves.focus?.(world), moves.view(world)].filter(Boolean).join("\n\n"),
    near: moves.near,
  };
}

/** Even a compact prompt has the rules, since nothing else says what the picture's shapes mean. */
function inPictures<W extends World, A>({ pictureRules }: Game<W, A>, compact: boolean): Telling<W> {
  const rules = `${pictureRules} North is up.`;
  const ask = (): string => (compact ? `${rules} ${WHICH_WAY}` : WHICH_WAY);
  return { rules, jobs: PICTURE_JOBS, wide: ask, near: ask };
}

/** A model that cannot be held to the choices may write a sentence, which counts if it names only one. */
function choiceOf<W extends World, A>({ moves }: Game<W, A>, world: W, reply: string): string | undefined {
  const lastLine = reply.trim().slice(-200).split("\n").at(-1) ?? "";
  const words: string[] = lastLine.toLowerCase().match(/\w+/g) ?? [];
  const named = [...moves.options(world).keys()].filter((choice) => words.includes(choice));
  return named.length === 1 ? named[0] : undefined;
}

function planOf<W extends World, A>(game: Game<W, A>, world: W, reply: string): A[] {
  const action = game.moves.options(world).get(choiceOf(game, world, reply) ?? "");
  return action === undefined ? [] : [action];
}

/** A proposal is scored as if it were played. */
function rewardOf<W extends World, A>(
  game: Game<W, A>,
  { world }: State<W, A>,
  reply: string,
): Partial<Reward> {
  const [action] = planOf(game, world, reply);
  if (action === undefined || !game.puzzle.apply(world, action)) return { local: ILLEGAL };
  return { team: Number(nears(game, world, action)) };
}

/** Whether the action shortens the shortest solution. */
function nears<W extends World, A>({ puzzle }: Game<W, A>, world: W, action: A): boolean {
  const distance = (position: W | null): number => (position && puzzle.solve(position))?.length ?? Infinity;
  return distance(puzzle.apply(world, action)) < distance(world);
}
