/**
 * The routes of continual learning, in the manner of `api.ts`.
 *
 *   admin   GET    /v1/versions                          VersionList, newest first
 *   admin   POST   /v1/versions                          VersionView (202): train now; 409 while one trains
 *   admin   GET    /v1/versions/{id}                     VersionView
 *   admin   POST   /v1/versions/{id}/promote             VersionView: serve a rejected one after all
 *   admin   POST   /v1/versions/{id}/rollback            VersionView: serve a retired one again
 *   admin   GET    /v1/learning                          LearningStatus
 *
 * Promoting and rolling back give 409 for a version in any other status.
 */
import { z } from "zod";

const time = z.string().describe("ISO 8601, in UTC");

export const VersionStatus = z
  .enum(["training", "current", "retired", "rejected", "failed"])
  .describe(
    "current: it answers new tasks. retired: it has served. " +
      "rejected: it was worse, or too few tasks were held out to tell. failed: training gave no version.",
  );
export type VersionStatus = z.infer<typeof VersionStatus>;

const LearningMethod = z.enum(["policy", "dlpo"]);

/** Weighted means over the held-out tasks. */
const VersionFigures = z.object({
  reward: z.number().describe("Accuracy less the costs"),
  accuracy: z.number(),
  deferredShare: z.number(),
});

const VersionComparison = z.object({
  against: z.string().describe("The version that was current"),
  before: VersionFigures.describe("Of that version"),
  after: VersionFigures.describe("Of this one"),
});

export const VersionView = z.object({
  id: z.string().describe("v0, v1 and so on"),
  status: VersionStatus,
  method: LearningMethod.nullable().describe("Null for v0, the team that the server's flags describe"),
  reason: z.string().nullable().describe("A sentence on why it has this status"),
  startedBy: z.string().nullable().describe("An admin's name; null when the server began it"),
  createdAt: time,
  finishedAt: time.nullable(),
  runId: z.string().nullable().describe("The training run"),
  examples: z.object({ training: z.number(), heldOut: z.number() }).nullable(),
  comparison: VersionComparison.nullable(),
});
export type VersionView = z.infer<typeof VersionView>;

export const VersionList = z.object({ items: z.array(VersionView) });
export type VersionList = z.infer<typeof VersionList>;

export const LearningStatus = z.object({
  current: z.string(),
  training: z.string().nullable().describe("The version that is being trained"),
  method: LearningMethod.nullable().describe("Null when this team cannot learn"),
  unavailable: z.string().nullable().describe("Why it cannot"),
  newAnswers: z.number().describe("Experts' answers since the last training began"),
  learnAfter: z.number().describe("New answers that start a training; 0 for only on request"),
  auditShare: z.number(),
  leastHeldOut: z.number().describe("Held-out tasks that a promotion needs"),
});
export type LearningStatus = z.infer<typeof LearningStatus>;
