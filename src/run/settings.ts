/** Plain, serialisable settings, checked once and saved with each run: all but `database`, which may hold a secret. */

import { z } from "zod";
import { amount, count, field, oneOf, positive, text } from "../core/fields.ts";
import { KINDS } from "../core/types.ts";
import { USUAL_WORKSPACE } from "../store/workspace.ts";

const operational = { operational: true } as const;

const url = text().refine((value) => !/^[a-z]+:\/\/[^/]*@|[?#]/i.test(value), {
  error: "must not hold credentials or a query, since settings are saved. Use --api-key-env for a key",
});

const variable = text().regex(/^[A-Za-z_]\w{0,39}$/, {
  error: "must be the name of an environment variable, and not its value",
});

export const oneOrMore = <S extends z.ZodType>(item: S, error: string): z.ZodUnion<[S, z.ZodArray<S>]> =>
  z.union([item, z.array(item)], { error });

const modelSpec = z.strictObject({
  name: text(),
  baseUrl: url.optional(),
  apiKeyEnv: variable.optional(),
  adapter: text().optional(),
});
export type ModelSpec = z.output<typeof modelSpec>;

const sampling = z.strictObject({
  maxTokens: count(1).optional(),
  temperature: amount(0, 5).optional(),
  topP: positive().max(1, { error: "must be at most 1" }).optional(),
});

const roleSpec = z.strictObject({
  model: text().optional(),
  ...modelSpec.omit({ name: true }).shape,
  train: sampling.optional(),
  evaluate: sampling.optional(),
});

export const roleNames = (): z.ZodUnion<[z.ZodString, z.ZodArray<z.ZodString>]> =>
  oneOrMore(text(), "must be a role or a list of them");

const price = text().regex(/^\d*\.?\d+\/\d*\.?\d+$/, { error: "must be IN/OUT, such as 0.15/0.6" });

export const dataFields = {
  data: field(text().optional(), "A file, a folder, a benchmark or a generator", { path: "if-exists" }),
  split: field(text().optional(), "The split of a folder, benchmark or generator; test when left out"),
  limit: field(count(1).optional(), "Use only the first N tasks"),
  kind: field(oneOf(KINDS).optional(), "How answers are compared; detected when left out"),
  columns: field(z.record(z.string(), text()).optional(), "Map columns, as in question=Frage,answer=Antwort"),
  sheet: field(text().optional(), "The sheet of a workbook"),
  generate: field(
    z.record(z.string(), z.union([text(), z.number()])).optional(),
    "A generator's own settings, as in size=5,walls=0.1",
    { value: "key=value,..." },
  ),
  seed: field(count(0).default(0), "Seeds sampling, generators and training"),
};

/** Training on several devices. The other machines run `confer worker` with the same four. */
export const rankFields = {
  ranks: field(
    count(1, 64).optional(),
    "The engine's processes on each machine, one for each GPU",
    operational,
  ),
  shard: field(
    z.boolean().optional(),
    "Split the model's layers among the ranks (FSDP), where it does not fit one device",
    operational,
  ),
  machines: field(count(1, 1024).optional(), "Machines that train together; 1 when left out", operational),
  rendezvous: field(
    text()
      .regex(/^[\w.-]+:\d{1,5}$/, { error: "must be HOST:PORT, such as trainer-0:29500" })
      .optional(),
    "The address of the first machine, at which the others join it",
    { value: "host:port", ...operational },
  ),
};

export const modelFields = {
  model: field(
    oneOrMore(
      z.union([text(), modelSpec]),
      "must be a name, {name, baseUrl, apiKeyEnv, adapter} or a list",
    ).optional(),
    "A hub id or folder, a name on --base-url, or openai:NAME; repeat it for a mixed team",
    { path: "if-exists" },
  ),
  baseUrl: field(
    oneOrMore(url, "must be a URL or a list of them").optional(),
    "An OpenAI-compatible server: one for all models, or one for each",
    { value: "url", ...operational },
  ),
  apiKeyEnv: field(
    variable.default("OPENAI_API_KEY"),
    "The environment variable that holds the key",
    operational,
  ),
  adapter: field(
    oneOrMore(text(), "must be a folder or a list of them").optional(),
    "A PEFT folder or a trained team for all, or agentN=DIR or ROLE=DIR for one",
    { value: "dir", path: "always" },
  ),
  device: field(text().default("auto"), "The engine's device: auto, cpu, mps, cuda or cuda:N", operational),
  precision: field(oneOf(["auto", "float32", "bfloat16"]).default("auto"), "The engine's number format"),
  cacheMegabytes: field(
    count(1).optional(),
    "The engine's attention cache: 2048, or 30% of a CUDA device's free memory, when left out",
    operational,
  ),
  ...rankFields,
  maxTokens: field(count(1).default(1024), "The most tokens in a reply"),
  temperature: field(amount(0, 5).default(0.7), "The agents' sampling temperature"),
  topP: field(positive().max(1, { error: "must be at most 1" }).default(0.95), "The agents' top-p"),
  concurrency: field(count(1, 4096).default(32), "Model calls in flight", operational),
  timeout: field(positive().default(600), "Seconds to wait for a server's reply", operational),
  retries: field(count(0, 100).default(5), "Further tries when a server fails", operational),
  tokenPrice: field(price.optional(), "The price of a million of the agents' tokens", {
    value: "in/out",
    ...operational,
  }),
};

export const workflowFields = {
  tool: field(
    oneOrMore(text(), "must be a tool or a list of them").optional(),
    "A tool that a workflow's agents may use: python, search or a module; repeat it for each",
    { value: "name|file", path: "if-file" },
  ),
  maxCalls: field(
    count(1, 10_000).optional(),
    "A workflow's or a program's calls for one task; 64 when left out",
  ),
  maxWritten: field(count(1).optional(), "The most tokens that a workflow's agents write for one task"),
  designDepth: field(count(0, 3).optional(), "Levels of nodes that the designer may nest; 1 when left out"),
  designText: field(
    count(0, 1000).optional(),
    "The most characters of instructions that it may give an agent; 120 when left out",
  ),
  attempts: field(count(1, 10).optional(), "Its tries at a valid design; 3 when left out"),
};

export const programFields = {
  program: field(text().optional(), "A JS or TS module with your own agents, as the team", {
    value: "file",
    path: "always",
  }),
  command: field(text().optional(), "A shell command that runs your own agents on one task, as the team", {
    value: "line",
  }),
  commandDir: field(text().optional(), "Where it runs: here, or beside the file of settings that gives it", {
    value: "dir",
    path: "always",
  }),
  role: field(roleNames().optional(), "A role of the program; repeat it for each. One agent when left out", {
    value: "role",
  }),
  programTimeout: field(
    positive().optional(),
    "Seconds for one run of it, apart from waiting for models; 300 when left out",
    operational,
  ),
  processes: field(count(1, 1024).optional(), "Its processes at once; 8 when left out", operational),
};

export const teamFields = {
  team: field(
    text().default("debate"),
    "debate, single, vote, designed, environments such as plan-path or math,code, or a file with one or a design",
    { path: "if-file" },
  ),
  form: field(text().optional(), "The environment's form, such as program or moves; its first when left out"),
  solo: field(z.boolean().default(false), "The environment's single-agent form"),
  turns: field(count(1, 10_000).optional(), "The most turns; the environment's own limit when left out"),
  defer: field(roleNames().optional(), "A role that may ask the expert; repeat it for each", {
    value: "role",
  }),
  roles: field(
    z.record(z.string(), roleSpec).optional(),
    "Each role's own model, baseUrl, apiKeyEnv and adapter, and its sampling under train and evaluate",
    { fileOnly: true },
  ),
  ...workflowFields,
  corpus: field(text().optional(), "A file or folder of documents to search", {
    value: "path",
    path: "always",
  }),
  searchUrl: field(url.optional(), "A SearXNG server to search", { value: "url" }),
  agents: field(count(1, 32).optional(), "Agents; 3 when left out, or as many as a row has drafts"),
  rounds: field(count(1, 32).default(3), "Rounds, counting round 0"),
  create: field(z.boolean().default(true), "Whether agents may CREATE a new solution"),
  prompts: field(text().default("full"), "full, compact, or a folder of template files", {
    path: "if-exists",
  }),
  firstAgent: field(count(0, 1).default(1), "The number that prompts give the first agent"),
  grader: field(text().optional(), "A module with your own grader", { value: "file", path: "always" }),
  createCost: field(amount(0).default(0.03), "What CREATE takes off the reward of 1 for a right answer"),
  deferCost: field(amount(0).default(0.3), "What a question to the expert takes off that reward"),
  tokenCost: field(amount(0).optional(), "What 1,000 of the team's tokens, read or written, take off it"),
};

export const expertFields = {
  expert: field(
    oneOf(["none", "model", "terminal", "stored", "reference", "inbox"]).optional(),
    "Who answers a deferral: nobody when left out, unless --expert-model is given; reference is simulated",
  ),
  fallback: field(
    oneOf(["none", "model", "terminal", "reference", "inbox"]).optional(),
    "Who answers when a row has no stored reasoning; the --expert-model if there is one",
  ),
  expertModel: field(text().optional(), "The expert's model, named as for --model", { path: "if-exists" }),
  expertBaseUrl: field(url.optional(), "The expert's server; --base-url when left out", {
    value: "url",
    ...operational,
  }),
  expertApiKeyEnv: field(variable.optional(), "The variable that holds the expert's key", operational),
  expertTemperature: field(amount(0, 5).default(0.3), "The expert model's temperature"),
  expertMaxTokens: field(count(1).optional(), "The most tokens in its reply; at least 1024 when left out"),
  expertTokenPrice: field(price.optional(), "The price of a million of its tokens", {
    value: "in/out",
    ...operational,
  }),
  endMarker: field(
    text().optional(),
    "A line that ends a typed answer, in place of an empty one",
    operational,
  ),
  singleLine: field(z.boolean().default(false), "A typed answer is one line", operational),
  inboxWebhookEnv: field(
    variable.optional(),
    "The environment variable with a Slack webhook's URL, to announce the inbox's questions",
    operational,
  ),
  hint: field(
    oneOf(["idea", "reasoning"]).optional(),
    "Add each row's human_idea or human_reasoning to round 0",
  ),
  budget: field(amount(0, 1).optional(), "The largest share of tasks that may reach the expert", {
    value: "share",
  }),
  threshold: field(amount(0, 1).optional(), "Ask when the need is above this: 0.5, or 0 under a budget"),
  askWhen: field(
    oneOf(["mean", "any"]).default("mean"),
    "The need is the agents' mean chance of DEFER, or any one's",
  ),
  expertAnswer: field(
    oneOf(["final", "vote"]).default("final"),
    "The expert's answer ends the debate, or joins it",
  ),
  finishAlone: field(
    z.boolean().default(false),
    "Also finish deferred tasks without the expert, to measure that",
  ),
};

export const lessonFields = {
  lessons: field(
    oneOf(["off", "similar", "reuse"]).optional(),
    "Show similar lessons, or also reuse an answer; when left out, reuse for tasks without a key and else off",
  ),
  lessonCount: field(count(0, 50).optional(), "The most lessons in a prompt; 4 when left out"),
};

/** Who decides when to ask, and how much asking there is. They join `budget` and `threshold`. */
export const controlFields = {
  policy: field(
    text().optional(),
    "A file from `confer train policy`, which decides in place of the models",
    {
      value: "file",
      path: "always",
    },
  ),
  price: field(
    amount(0).optional(),
    "What a question costs, where a right answer earns 1: ask when the expected gain is higher",
  ),
  maxError: field(
    positive().lt(1, { error: "must be below 1" }).optional(),
    "The largest error among answers given without the expert, with 95% confidence",
    { value: "rate" },
  ),
  calibration: field(
    text().optional(),
    "Data or a run to set the threshold on; the policy's own when left out",
    {
      value: "data|run",
      path: "if-exists",
    },
  ),
  stream: field(z.boolean().optional(), "Keep to --budget as tasks come, without ranking them first"),
  budgetWindow: field(
    count(1, 1e9).optional(),
    "A stream keeps to its budget among any N tasks in a row: 20 / budget, and at least 100, when left out",
  ),
};

export const workspaceFields = {
  workspace: field(text().default(USUAL_WORKSPACE), "The folder that keeps runs and checkpoints", {
    value: "dir",
    path: "always",
    ...operational,
  }),
  database: field(
    text().optional(),
    "A PostgreSQL database in place of the folder's SQLite; CONFER_DATABASE_URL when left out",
    { value: "url", ...operational },
  ),
};

/** What any team needs to play a dataset, in training too. */
export const playFields = {
  ...dataFields,
  ...modelFields,
  ...teamFields,
  ...expertFields,
  ...workspaceFields,
};

export const runFields = {
  ...playFields,
  ...programFields,
  ...lessonFields,
  ...controlFields,
  out: field(text().optional(), "Where to write the result", {
    value: "path",
    path: "always",
    ...operational,
  }),
};

export const runSchema = z.strictObject(runFields);

/** Settings as a caller gives them. */
export type RunOptions = z.input<typeof runSchema>;
/** Settings with their defaults filled in. */
export type Settings = z.output<typeof runSchema>;
