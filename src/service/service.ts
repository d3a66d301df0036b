/** A team in service: its tasks, its inbox and who may use them. It knows nothing of HTTP. */

import { setMaxListeners } from "node:events";
import { digest } from "../core/digest.ts";
import { Fault, InputError } from "../core/errors.ts";
import { parseSettings } from "../core/fields.ts";
import { listed } from "../core/lists.ts";
import { KINDS } from "../core/types.ts";
import { announcer } from "../experts/announcer.ts";
import { ANNOUNCE_MS } from "../experts/inbox.ts";
import { Repeater } from "../experts/repeater.ts";
import { checkControl } from "../run/control/controlled.ts";
import { rollingCap } from "../run/control/stream.ts";
import { Job } from "../run/job.ts";
import { type Parts, Rig } from "../run/rig.ts";
import { runSchema, type Settings, workflowFields } from "../run/settings.ts";
import { isWorkflow } from "../run/workflows.ts";
import { requireSandbox } from "../sandbox/sandbox.ts";
import { InboxStore } from "../store/service/inbox.ts";
import { TaskStore } from "../store/service/tasks.ts";
import { Tokens } from "../store/service/tokens.ts";
import { Access, ADMIN_TOKEN_VARIABLE } from "./access.ts";
import type { Workshop } from "./attempt.ts";
import { errorLog } from "./error-log.ts";
import { Inbox } from "./inbox.ts";
import { type Ability, abilityOf, Learning } from "./learning/learning.ts";
import { Versions } from "./learning/versions.ts";
import { Records } from "./records.ts";
import { type ServeSettings, serverFields } from "./settings.ts";
import { Tasks } from "./tasks.ts";
import { Webhooks } from "./webhooks.ts";
import { Workflows } from "./workflows.ts";

const COMMAND = "serve";
const UPKEEP_MS = 1000;
const USUAL_AUDIT_SHARE = 0.05;

export class Service {
  readonly versions: Versions;
  readonly learning: Learning;
  readonly settings: ServeSettings;
  /** The one run of this workspace that holds every served episode, with its rig and workspace. */
  readonly job: Job;
  readonly shop: Workshop;
  readonly access: Access;
  readonly tasks: Tasks;
  readonly inbox: Inbox;
  readonly records: Records;
  readonly webhooks: Webhooks;
  readonly workflows: Workflows;
  /** For what goes wrong outside any one task. The service carries on. */
  readonly onError: (error: unknown) => void;
  readonly #chores: Repeater[];

  private constructor(
    settings: ServeSettings,
    job: Job,
    shop: Workshop,
    versions: Versions,
    ability: Ability,
    workflows: Workflows,
  ) {
    const { inboxWebhookEnv: variable, publicUrl: link, kind, concurrency } = settings;
    const onError = errorLog(shop.onStatus);
    this.onError = onError;
    this.settings = settings;
    this.job = job;
    this.shop = shop;
    this.versions = versions;
    this.workflows = workflows;
    this.webhooks = new Webhooks(shop.tasks, listed(settings.webhookOrigin));
    const announce = variable && announcer(shop.inbox, { variable, link, onStatus: shop.onStatus });
    this.access = new Access(
      new Tokens(job.workspace.db),
      settings.rateLimit,
      process.env[ADMIN_TOKEN_VARIABLE],
    );
    this.records = new Records(job.workspace);
    this.inbox = new Inbox(shop, settings.lease, () => this.tasks.dispatcher.wake());
    // From here on, work has begun that `use` must stop, so nothing may throw.
    const { webhooks } = this;
    this.tasks = new Tasks({
      shop,
      webhooks,
      workflows,
      kind,
      onError,
      width: concurrency,
      shared: job.workspace.shared,
      versions,
    });
    this.learning = new Learning({ settings, ability, job, shop, versions, onError });
    this.#chores = [new Repeater(UPKEEP_MS, () => this.#upkeep(), onError)];
    if (announce) this.#chores.push(new Repeater(ANNOUNCE_MS, announce, onError));
    webhooks.start(onError);
  }

  /** The service works while `work` runs. Tasks that are cut short then go on elsewhere, or at the next start. */
  static use(
    settings: ServeSettings,
    parts: Parts,
    work: (service: Service) => Promise<void>,
  ): Promise<void> {
    const shared = runSettings(settings);
    return Rig.use(teamSettings(shared, parts), parts, async (rig) => {
      if (!rig.modelCount && !rig.hasOwnTeam) {
        throw new InputError(
          "Name a model with --model: a hub id or folder, openai:NAME, or a name on --base-url.",
        );
      }
      checkControl(rig.settings, settings.expert !== "none");
      await checkCast(rig);
      const hasExpert = Boolean(parts.expert) || settings.expert !== "none";
      const workflows = await Workflows.open(rig, shared, { tools: parts.tools, hasExpert });
      const ability = abilityOf(settings, parts);
      await Job.use(
        rig,
        { command: COMMAND, joint: true, digest: teamOf(rig, parts), settings },
        async (job) => {
          const versions = await Versions.open(job);
          const ended = new AbortController();
          const signal = AbortSignal.any([rig.signal, ended.signal]);
          setMaxListeners(0, signal);
          const shop = await workshop(settings, job, { signal, halt: (fault) => ended.abort(fault) }, parts);
          const service = new Service(settings, job, shop, versions, ability, workflows);
          try {
            await work(service);
            if (ended.signal.reason instanceof Fault) throw ended.signal.reason;
            return {};
          } finally {
            ended.abort(new Error("The service has stopped."));
            await Promise.all([
              service.tasks.stop(),
              service.learning.stop(),
              service.webhooks.stop(),
              ...service.#chores.map((chore) => chore.stop()),
            ]);
          }
        },
      );
    });
  }

  /** Takes over from servers that have gone, an earlier start of this one included, and keeps up with the others. */
  async #upkeep(): Promise<void> {
    if (await this.shop.tasks.freeAbandoned()) this.tasks.dispatcher.wake();
    await this.learning.failAbandoned();
    await this.job.workspace.runs.attend(this.job.id);
    await this.versions.follow();
  }
}

/** Any server may take any task, so all that run together must serve one team. */
function teamOf(rig: Rig, { models }: Parts): string {
  const { team, agents, prompts } = rig.settings;
  return digest(
    (models ?? rig.specs).map(({ name }) => name),
    team,
    agents,
    prompts,
  );
}

function runSettings(settings: ServeSettings): Settings {
  const shared = Object.entries(settings).filter(([key]) => !(key in serverFields));
  const { expert = settings.expertModel ? "model" : "inbox", budget } = settings;
  return parseSettings(runSchema, { ...Object.fromEntries(shared), expert, stream: budget !== undefined });
}

/** Whatever the server's own team is, a workflow's flags serve the tasks that ask for one. */
function teamSettings(settings: Settings, { design }: Parts): Settings {
  if (design || isWorkflow(settings.team)) return settings;
  return { ...settings, ...Object.fromEntries(Object.keys(workflowFields).map((key) => [key, undefined])) };
}

async function checkCast({ cast }: Rig): Promise<void> {
  const plain = KINDS.map((kind) => ({ id: "task", kind, question: "" }));
  const unfit = cast?.environments?.find(({ accepts }) => accepts && !plain.some((task) => accepts(task)));
  if (unfit) {
    throw new InputError(
      `${unfit.name} plays only tasks from its own data, and a server's callers send questions. ` +
        "Play it with `confer run`, and serve that --workspace with another --team to see its traces.",
    );
  }
  if (cast?.sandbox) await requireSandbox();
}

async function workshop(
  settings: ServeSettings,
  job: Job,
  { signal, halt }: Pick<Workshop, "signal" | "halt">,
  parts: Parts,
): Promise<Workshop> {
  const { rig, workspace } = job;
  const {
    seed,
    auditShare: audit = settings.learnAfter ? USUAL_AUDIT_SHARE : 0,
    budget: share,
    budgetWindow: window,
  } = settings;
  const { expert } = rig.settings;
  const direct = parts.expert || expert !== "inbox" ? await rig.expert() : undefined;
  return {
    ...{ workspace, seed, signal, halt, audit, runId: job.id, grader: rig.grader },
    drafts: !rig.cast,
    tasks: new TaskStore(workspace),
    inbox: new InboxStore(workspace.db),
    lessons: { mode: settings.lessons, count: settings.lessonCount, source: direct ? job.id : "inbox" },
    expert: direct
      ? await job.desk(direct, Number.POSITIVE_INFINITY)
      : expert === "inbox"
        ? expert
        : undefined,
    admit:
      share === undefined
        ? async (_, wanted) => wanted
        : rollingCap(workspace.journal, { name: COMMAND, share, window }),
    onStatus: (line) => rig.onEvent({ type: "status", line }),
  };
}
