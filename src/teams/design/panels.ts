/** Nodes that get several opinions: the ensemble, the debate and the reflection. */

import { membersOf, type NodeOf, nodesOf } from "../../core/design.ts";
import { together } from "../team.ts";
import { intoCamps, majority, unanimous } from "../vote.ts";
import { sceneOf } from "./agent.ts";
import type { Brief, Frame, Work } from "./frame.ts";
import { approves, better, similarity } from "./reading.ts";
import { USUAL } from "./usual.ts";
import { clip, layOut } from "./wording.ts";

/** A revision more like its forerunner than this has stopped changing. */
const SETTLED = 0.75;

/** `member` is its author's place in the list. */
type Opinion = Work & { member: number };

export async function runEnsemble(frame: Frame, node: NodeOf<"ensemble">): Promise<Work | null> {
  const opinions = await poll(frame, node, frame.brief);
  if (!opinions.length) return null;
  const agreed = opinions.length === membersOf(node).length && unanimous(opinions);
  const winner = node.strategy === "weighted" ? heaviest(opinions, node.weights) : majority(opinions);
  frame.note(agreed ? "The members agree." : "The members do not agree.");
  const judged = node.strategy === "judge" || (node.judge && !agreed);
  return { ...(judged ? await judge(frame, opinions, { ...winner, agreed }) : winner), agreed };
}

export async function runDebate(frame: Frame, node: NodeOf<"debate">): Promise<Work | null> {
  let brief = frame.brief;
  let last: Opinion[] = [];
  for (let round = 1; round <= (node.rounds ?? USUAL.rounds); round++) {
    const opinions = await poll(frame, node, brief);
    if (opinions.length >= last.length) last = opinions;
    if (opinions.length < membersOf(node).length) break;
    const labelled = opinions.map((opinion) => ({ ...opinion, by: `${opinion.by}, round ${round}` }));
    brief = layOut(brief, labelled, "debate");
  }
  if (!last.length) return null;
  const agreed = last.length === membersOf(node).length && unanimous(last);
  return { ...(await judge(frame, last, majority(last))), agreed };
}

export async function runReflection(frame: Frame, node: NodeOf<"reflection">): Promise<Work | null> {
  let work = await frame.run("solver", frame.brief);
  let base = frame.brief;
  for (let iteration = 0; work && iteration < (node.iterations ?? USUAL.revisions); iteration++) {
    const solution = layOut(base, [work]);
    const critique = await frame.run("critic", { ...solution, reviewing: true });
    if (!critique) break;
    if (approves(critique.text)) {
      frame.note("The critic approves.");
      break;
    }
    const shown = [...solution.shown, { by: "Critique", text: clip(critique.text, 1500, 500, 1000) }];
    const revision = await frame.run("solver", { ...solution, shown, job: "revise" });
    if (!revision) break;
    if (node.history) base = { ...base, shown };
    const settled = similarity(work.text, revision.text) > SETTLED;
    work = better(revision, work);
    if (settled) {
      frame.note("The revision changed little.");
      break;
    }
  }
  return work;
}

/** The outputs of the members that gave one, in camps. */
async function poll(frame: Frame, node: NodeOf<"ensemble" | "debate">, brief: Brief): Promise<Opinion[]> {
  const members = membersOf(node);
  const shares = members.map((_, index) => frame.allowance.share(index, members.length));
  // Whoever reaches the expert first words the question and changes later prompts, so that is never a race.
  const inTurn = members.some((member) => nodesOf(member).some((each) => each.node.type === "expert"));
  const pending: Promise<Work | null>[] = [];
  for (const [index, share] of shares.entries()) {
    pending.push(frame.run(`members[${index}]`, { ...brief, seat: brief.seat + index }, share));
    if (inTurn) await pending[index];
  }
  const outputs = await together(pending);
  for (const share of shares) frame.allowance.join(share);
  const opinions = outputs.flatMap((work, member) =>
    work ? [{ ...work, member, by: `Member ${member + 1}` }] : [],
  );
  return intoCamps(opinions, sceneOf(frame));
}

/** Any answer outweighs none. Without answers, the heaviest member wins. */
function heaviest(opinions: Opinion[], weights: number[] = []): Work {
  const answering = opinions.filter(({ camp }) => camp !== null);
  const weightOf = (own: Opinion): number =>
    (own.camp === null ? [own] : answering.filter(({ camp }) => camp === own.camp)).reduce(
      (sum, { member }) => sum + (weights[member] ?? 1),
      0,
    );
  const candidates = answering.length ? answering : opinions;
  return candidates.reduce((best, opinion) => (weightOf(opinion) > weightOf(best) ? opinion : best));
}

/** The vote's winner stands if the judge has no answer, or is an expert who cannot be had. */
async function judge(frame: Frame, opinions: Opinion[], winner: Work): Promise<Work> {
  const ruling = await frame.run("judge", { ...layOut(frame.brief, opinions, "judge"), previous: winner });
  return ruling ? better(ruling, winner) : winner;
}
