/** The live objects that settings describe. */

import type { Design } from "../core/design.ts";
import { InputError } from "../core/errors.ts";
import type { Listener } from "../core/events.ts";
import type { Grader, Model } from "../core/types.ts";
import type { Environment } from "../envs/environment.ts";
import type { Expert } from "../experts/expert.ts";
import { openInboxExpert } from "../experts/inbox.ts";
import { modelExpert } from "../experts/model.ts";
import { referenceExpert, storedExpert } from "../experts/recorded.ts";
import { TerminalExpert } from "../experts/terminal.ts";
import { loadGrader } from "../grading/custom.ts";
import { createGrader } from "../grading/grader.ts";
import { type DebateOptions, debate } from "../teams/debate/debate.ts";
import { type Crew, single, vote } from "../teams/drafting.ts";
import { expertPrompt } from "../teams/prompts.ts";
import type { Team } from "../teams/team.ts";
import { loadTemplates, type Templates } from "../teams/templates.ts";
import { openSearch } from "../tools/open-search.ts";
import type { Search } from "../tools/search.ts";
import type { Tool } from "../tools/tool.ts";
import { type Cast, loadCast } from "./cast.ts";
import { agentSpecs, expertSpec, ModelPool, roleSpecs } from "./models.ts";
import { withProgramTeam } from "./programs.ts";
import type { ModelSpec, Settings } from "./settings.ts";

/** What a program can add to the settings: its own parts in place of named ones, and a way to watch. */
export interface Parts {
  models?: Model[];
  expert?: Expert;
  grader?: Grader;
  team?: Team;
  environment?: Environment;
  design?: Design;
  /** For a workflow, beside those that the settings name. */
  tools?: Tool[];
  /** The id of a run to continue. */
  resume?: string;
  signal?: AbortSignal;
  onEvent?: Listener;
}

type ExpertKind = NonNullable<Settings["expert"]>;

/** Enough for an expert to reason, however short the agents are kept. */
const EXPERT_TOKENS = 1024;

export function expertKind({ expert, expertModel }: Pick<Settings, "expert" | "expertModel">): ExpertKind {
  return expert ?? (expertModel ? "model" : "none");
}

export class Rig {
  readonly settings: Settings;
  readonly templates: Templates;
  /** Undefined for the debate and its baselines. */
  readonly cast: Cast | undefined;
  readonly search: Search | undefined;
  readonly grader: Grader;
  readonly pool: ModelPool;
  readonly signal: AbortSignal;
  readonly onEvent: Listener;
  readonly #parts: Parts;
  readonly #opened: { close(): unknown }[];

  private constructor(
    settings: Settings,
    parts: Parts,
    { templates, cast, search }: Pick<Rig, "templates" | "cast" | "search">,
    grader: Grader & { close(): unknown },
  ) {
    this.settings = settings;
    this.templates = templates;
    this.cast = cast;
    this.search = search;
    this.grader = grader;
    this.signal = parts.signal ?? new AbortController().signal;
    this.onEvent = parts.onEvent ?? (() => {});
    this.pool = new ModelPool(settings, (line) => this.onEvent({ type: "status", line }));
    this.#parts = parts;
    this.#opened = [this.pool, grader];
  }

  /** Models and experts are opened only when `work` asks for them, and are closed when it ends. */
  static async use<T>(given: Settings, parts: Parts, work: (rig: Rig) => Promise<T>): Promise<T> {
    const settings = withProgramTeam(given);
    const templates = await loadTemplates(settings.prompts);
    const hasExpert = Boolean(parts.expert) || expertKind(settings) !== "none";
    const builtIn = createGrader();
    const own = parts.grader ?? (settings.grader ? await loadGrader(settings.grader, builtIn) : builtIn);
    const search = await openSearch(settings);
    const cast = parts.team
      ? undefined
      : await loadCast(settings, { ...parts, templates, hasExpert, search });
    const rig = new Rig(
      settings,
      parts,
      { templates, cast, search },
      {
        read: (reply, task) => own.read(reply, task),
        same: (a, b, task) => own.same(a, b, task),
        grade: (reply, task, key) => own.grade(reply, task, key),
        close: builtIn.close,
      },
    );
    try {
      return await work(rig);
    } finally {
      await Promise.all([cast?.close?.(), ...rig.#opened.map((part) => part.close())]);
    }
  }

  get modelCount(): number {
    return this.#parts.models?.length ?? this.specs.length;
  }

  /** The models that the agents take in turn, or one for each role. */
  get specs(): ModelSpec[] {
    return this.cast ? roleSpecs(this.settings, this.cast.roles) : agentSpecs(this.settings);
  }

  get hasOwnTeam(): boolean {
    return this.#parts.team !== undefined;
  }

  async models(): Promise<Model[]> {
    if (this.#parts.models) return this.#parts.models.map((model) => this.pool.limited(model));
    const models: Model[] = [];
    for (const spec of this.specs) models.push(await this.pool.open(spec));
    return models;
  }

  crew(models: Model[]): Crew {
    const { agents, maxTokens, temperature, topP } = this.settings;
    return { models, agents, sampling: { maxTokens, temperature, topP }, templates: this.templates };
  }

  team(models: Model[], overrides: DebateOptions = {}): Team {
    const { team, rounds, create, askWhen, expertAnswer, finishAlone, firstAgent } = this.settings;
    const crew = this.crew(models);
    if (this.#parts.team) return this.#parts.team;
    if (this.cast) return this.cast.team(models);
    if (team !== "debate") return (team === "single" ? single : vote)(crew);
    const options = { rounds, askWhen, expertAnswer, finishAlone, firstAgent };
    return debate(crew, { ...options, create: create ? "chosen" : "never", ...overrides });
  }

  async expert(): Promise<Expert | undefined> {
    return this.#parts.expert ?? this.#expertOf(this.settings.expert);
  }

  async #expertOf(given?: ExpertKind): Promise<Expert | undefined> {
    const { fallback, expert } = this.settings;
    const kind = expertKind({ ...this.settings, expert: given });
    if (fallback && expert !== "stored") throw new InputError("--fallback goes with --expert stored.");
    if (kind === "stored") return storedExpert(await this.#expertOf(fallback));
    if (kind === "reference") return referenceExpert();
    if (kind === "terminal") return this.#terminalExpert();
    if (kind === "inbox") return this.#inboxExpert();
    return kind === "model" ? this.#modelExpert() : undefined;
  }

  async #modelExpert(): Promise<Expert> {
    const { expertMaxTokens, maxTokens, expertTemperature: temperature, topP } = this.settings;
    const sampling = { maxTokens: expertMaxTokens ?? Math.max(maxTokens, EXPERT_TOKENS), temperature, topP };
    const model = await this.pool.open(expertSpec(this.settings));
    return modelExpert(model, sampling, ({ task, drafts }) => expertPrompt(this.templates, task, drafts));
  }

  async #inboxExpert(): Promise<Expert> {
    const { workspace, database, inboxWebhookEnv } = this.settings;
    const onStatus = (line: string): void => this.onEvent({ type: "status", line });
    const expert = await openInboxExpert({ workspace, database, inboxWebhookEnv, onStatus });
    this.#opened.push(expert);
    return expert;
  }

  #terminalExpert(): Expert {
    const expert = new TerminalExpert({
      input: process.stdin,
      write: (text) => process.stderr.write(text),
      endMarker: this.settings.endMarker,
      singleLine: this.settings.singleLine,
      onFocus: (focused) => this.onEvent({ type: "terminal", focused }),
    });
    this.#opened.push(expert);
    return expert;
  }
}
