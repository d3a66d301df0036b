/** Teams whose members are named roles, and not numbered agents. */

import { InputError } from "../core/errors.ts";
import { flagOf } from "../core/fields.ts";
import { listed } from "../core/lists.ts";
import { didYouMean } from "../core/suggest.ts";
import type { Model, Sampling } from "../core/types.ts";
import type { Environment, Role } from "../envs/environment.ts";
import { guarded } from "../envs/guard.ts";
import { loadEnvironments } from "../envs/load.ts";
import { FAMILIES } from "../envs/registry.ts";
import type { Team } from "../teams/team.ts";
import { type Lineup, turnTeam } from "../teams/turns/play.ts";
import { idleNotes } from "./idle.ts";
import { type ProgramSetup, programCast } from "./programs.ts";
import type { Parts } from "./rig.ts";
import { type Settings, workflowFields } from "./settings.ts";
import { DESIGNED, type DesignerSetup, type Supplies, workflowCast } from "./workflows.ts";

/** A team that still needs its models. */
export interface Cast {
  roles: string[];
  /** The roles take the models in turn. */
  team(models: Model[]): Team;
  /** It can ask an expert. */
  asks: boolean;
  /** It runs programs. */
  sandbox?: boolean;
  environments?: Environment[];
  designer?: DesignerSetup;
  program?: ProgramSetup;
  /** What to tell the user before a run. */
  notes?: string[];
  close?(): Promise<void>;
}

type Given = Supplies & Pick<Parts, "environment" | "signal" | "onEvent">;

const DRAFTING_TEAMS = ["debate", "single", "vote"];

/** Undefined for the debate and its baselines. */
export async function loadCast(settings: Settings, given: Given): Promise<Cast | undefined> {
  const program = await programCast(settings, given);
  const workflow = program || given.environment ? undefined : await workflowCast(settings, given);
  const cast = program ?? workflow ?? (await environmentCast(settings, given));
  try {
    checkFit(settings, cast, workflow !== undefined);
    return cast && Object.assign(cast, { notes: idleNotes(settings, cast, given.hasExpert) });
  } catch (error) {
    await cast?.close?.();
    throw error;
  }
}

/** Refuses settings that this team would ignore. */
function checkFit(settings: Settings, cast: Cast | undefined, isWorkflow: boolean): void {
  checkRoles(cast?.roles, "roles", Object.keys(settings.roles ?? {}));
  checkRoles(cast?.environments && cast.roles, "--defer", listed(settings.defer));
  const stray = (["form", "solo", "turns"] as const).find((key) => settings[key] && !cast?.environments);
  if (stray) throw new InputError(`--${stray} is for an environment. Name one with --team.`);
  if (settings.hint && cast && !isWorkflow)
    throw new InputError("Leave out --hint: this team writes its own prompts, and would never show it.");
  const idle = Object.keys(workflowFields).find(
    (key) =>
      !isWorkflow && !(cast?.program && key === "maxCalls") && Reflect.get(settings, key) !== undefined,
  );
  if (idle)
    throw new InputError(`${flagOf(idle)} is for a workflow. Give --team ${DESIGNED}, or a design's file.`);
}

export function checkRoles(roles: string[] | undefined, setting: string, named: string[]): void {
  const stray = named.find((role) => !roles?.includes(role));
  if (stray === undefined) return;
  const fix = roles ? `Its roles are ${roles.join(", ")}.` : "Name an environment with --team.";
  throw new InputError(`${setting} names "${stray}", which is no role of this team. ${fix}`);
}

/** `training` is the usual sampling while the team is trained. A role's own settings override either. */
export function lineupOf(cast: Cast, settings: Settings, models: Model[], training?: Sampling): Lineup {
  const { maxTokens, temperature, topP, turns } = settings;
  const mode = training ? "train" : "evaluate";
  const playerOf = ({ name, sampling }: Role): ReturnType<Lineup["playerOf"]> => ({
    model: models[cast.roles.indexOf(name) % models.length] as Model,
    sampling: {
      maxTokens,
      temperature,
      topP,
      ...training,
      ...sampling?.[mode],
      ...settings.roles?.[name]?.[mode],
    },
    defers: listed(settings.defer).includes(name),
  });
  return { environments: cast.environments ?? [], playerOf, turns };
}

async function environmentCast(
  settings: Settings,
  { environment: own, search }: Given,
): Promise<Cast | undefined> {
  const { team, form, solo, agents, prompts } = settings;
  if (!own && DRAFTING_TEAMS.includes(team)) return undefined;
  if (own && (form || solo))
    throw new InputError("An environment that is passed in has one form. Pass the one that you want.");
  const environments = own
    ? [guarded(own, "The environment")]
    : await loadEnvironments(team, { form, solo, agents, search, compact: prompts === "compact" });
  if (!environments) {
    const names = [...DRAFTING_TEAMS, DESIGNED, ...Object.keys(FAMILIES)];
    throw new InputError(
      `--team must be one of ${names.join(", ")}, or a file. There is no "${team}".${didYouMean(team, names)}`,
    );
  }
  const cast: Cast = {
    environments,
    sandbox: environments.some(({ sandbox }) => sandbox),
    roles: [...new Set(environments.flatMap(({ roles }) => roles.map(({ name }) => name)))],
    asks: listed(settings.defer).length > 0,
    team: (models) => turnTeam(lineupOf(cast, settings, models)),
  };
  return cast;
}
