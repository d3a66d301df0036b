import type { Selectable } from "kysely";
import type { Design } from "../../core/design.ts";
import type { Task, Usage } from "../../core/types.ts";
import type { Tables } from "../schema.ts";
import type { Cause } from "./inbox.ts";

export const STATUSES = ["queued", "waiting", "done", "failed"] as const;
export type Status = (typeof STATUSES)[number];

export interface Result {
  text: string;
  answer: string | null;
  review: "confident" | "answered" | "hinted" | "remembered" | "unreviewed";
  /** Why it is unreviewed. */
  reason?: "deadline" | "declined" | "budget";
  expert?: string;
  /** The text stops at the token limit. */
  cutOff?: boolean;
  usage: Usage;
}

/** A workflow that a caller asks for in place of the server's team: its own design, or the designer's. */
export type OwnTeam = Design | "designed";

export interface StoredTask {
  position: number;
  id: string;
  owner: string;
  requestHash: string;
  task: Task;
  /** Kept in the task's column. */
  team?: OwnTeam;
  version: string;
  status: Status;
  createdAt: number;
  deadlineAt: number | null;
  finishedAt: number | null;
  /** A server has it in hand. */
  taken: boolean;
  triesLeft: number;
  question: string | null;
  cause: Cause | null;
  probability: number | null;
  turn: number | null;
  result: Result | null;
  error: string | null;
  webhook: { url: string; tries: number; state: "pending" | "delivered" | "failed" } | null;
}

export function taskOf(row: Selectable<Tables["tasks"]>): StoredTask {
  const { position, id, owner, version, question, probability, turn, error } = row;
  const { team, ...task } = JSON.parse(row.task);
  const pending = row.finished_at === null || row.webhook_at !== null;
  const state = row.webhook_delivered_at !== null ? "delivered" : pending ? "pending" : "failed";
  return {
    ...{ position, id, owner, task, team, version, question, probability, turn, error },
    requestHash: row.request_hash,
    status: row.status as Status,
    cause: row.cause as Cause | null,
    taken: row.worker !== null,
    triesLeft: row.tries_left,
    createdAt: row.created_at,
    deadlineAt: row.deadline_at,
    finishedAt: row.finished_at,
    result: row.result === null ? null : JSON.parse(row.result),
    webhook: row.webhook_url === null ? null : { url: row.webhook_url, tries: row.webhook_tries, state },
  };
}
