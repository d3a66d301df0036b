/** The files that `confer init` writes. */
import { stringify } from "yaml";
import type { RunOptions } from "../run/settings.ts";

export const SCHEMA_FILE = "confer.schema.json";
export const DATA_FILE = "questions.csv";

/** The last two are house rules, which no model can know: they are what an expert is for. */
export const SAMPLE_DATA = `id,question,answer
boxes,A crate holds 12 boxes of 8 pens. How many pens is that?,96
discount,A coat costs 80 euros before a discount of 15%. How many euros does it cost after it?,68
train,A train leaves at 09:40 and arrives at 11:05. How many minutes does the trip take?,85
average,"What is the mean of 4, 9 and 17?",10
capital,What is the capital of Canada?,Ottawa
element,Which element has the chemical symbol Fe?,Iron
planet,Which planet is closest to the Sun?,Mercury
ocean,Which ocean lies between Africa and Australia?,Indian Ocean
returns,How many days does our shop allow for a return?,45
delivery,On which day of the week does our shop get its deliveries?,Thursday
`;

export type StarterModel = Pick<RunOptions, "model" | "baseUrl" | "apiKeyEnv" | "prompts" | "maxTokens">;

export function starterConfig({ prompts, maxTokens, ...model }: StarterModel): string {
  const tuning = prompts
    ? `# These two suit only a tiny model. Delete them when you change it.\n${stringify({ prompts, maxTokens })}`
    : "";
  return `# yaml-language-server: $schema=${SCHEMA_FILE}
# Settings for every confer command in this folder. Flags override them, and \`confer run --help\` lists them.
# After an upgrade, refresh your editor's hints with: confer schema > ${SCHEMA_FILE}

# The tasks: CSV, JSONL, Excel or Parquet, a folder, or a generator such as helpdesk.
# A row needs a question. With an answer it is graded too, and the team never sees that answer.
data: ${DATA_FILE}
# columns: { question: question, answer: answer }  # Where your file has other names for them.

# The agents' model is one of:
#   openai:NAME, with the key in the variable OPENAI_API_KEY (a key never goes in this file);
#   a name on an OpenAI-compatible server, with a baseUrl such as http://localhost:11434/v1;
#   a Hugging Face id or a folder, which Confer runs itself, and can train. That needs Python.
${stringify(model)}${tuning}
# The team: debate, vote or single. A debate's rounds count the first drafts as one.
team: debate
agents: 3
rounds: 2

# Who is asked when the team is unsure. inbox is the console of \`confer serve\`, and
# reference is a simulated expert that reads the answers. \`--expert terminal\` asks you.
# expert: inbox
# expertModel: openai:gpt-4o  # Or a stronger model, in place of a person.
# budget: 0.2  # The largest share of tasks that may reach the expert.

# out: results.csv  # Where \`confer run\` writes a row for each task.
# workspace: .confer  # Where runs, experts' answers and checkpoints are kept.
`;
}
