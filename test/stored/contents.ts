/** What the stored workspaces were made with. */
import type { Script } from "../helpers/scripted.ts";

/** It opens nothing but a copy of these workspaces. */
export const TOKEN = "the-stored-client's-token";

/** The third agent is always right. On odd tasks the others outvote it, and on those the team asks. */
export const SCRIPT: Script = {
  draft: ({ agent, task }) => (task % 2 && agent < 2 ? -1 : task),
  decide: ({ task }) => ({ DEFER: task % 2 ? 0.9 : 0 }),
};

export const SERVED = { auditShare: 1, leastHeldOut: 1, rounds: 2, lessonCount: 0, prompts: "compact" };
