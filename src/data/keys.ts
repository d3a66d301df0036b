import type { Key } from "../core/types.ts";
import { type Fields, tidy } from "./fields.ts";
import { listOf } from "./lists.ts";

const MARKED = [/(?:^|\s)#### *(\S.*)$/, /\nA: *(\S.*)$/, /^(?:#|A:) +(-?[\d.,]+)$/];

/** A row's answer, freed from the worked solution and markup around it. Undefined when it has none. */
export function writtenKey(fields: Fields): Key | undefined {
  const [first = "", ...others] = writtenAnswers(fields).map(tidy).filter(Boolean);
  const solution = firstSolution(fields);
  const onlySolution = fields.column("answer") === undefined && fields.column("solution") === "solution";
  const marked = markedAnswer(onlySolution ? solution : first);
  const answer = marked ?? (onlySolution && isShort(solution) ? solution : first);
  if (!answer) return undefined;
  const key: Key = { answer: withoutDollars(answer) };
  const aliases = [...others, ...fields.list("aliases").map(tidy)].filter(Boolean);
  const worked = solution || (marked !== undefined && first.length > marked.length + 16 ? first : "");
  if (aliases.length > 0) key.aliases = aliases.map(withoutDollars);
  if (worked) key.solution = worked;
  return key;
}

function writtenAnswers(fields: Fields): string[] {
  const value = fields.value("answer");
  // Quizzes keep the key in "correct", and files of results keep a verdict there.
  const isVerdict = typeof value !== "object" && /^(true|false)$/i.test(String(value));
  if (fields.column("answer") === "correct" && isVerdict) return [];
  // Only a list of quoted items is unpacked from text: "[1, 2]" is an interval.
  const list = typeof value === "string" && !/^\s*\[\s*["']/.test(value) ? undefined : listOf(value);
  if (!list) return [fields.textOf(value, "answer")];
  const items = list.map((item) => fields.textOf(item, "answer"));
  // OlympiadBench lists the parts of one answer. Elsewhere a list holds answers of which any is right.
  return fields.column("answer") === "final_answer" ? [items.map(withoutDollars).join(", ")] : items;
}

function firstSolution(fields: Fields): string {
  const value = fields.value("solution");
  const first: unknown = Array.isArray(value) ? value[0] : value;
  return typeof first === "string" || typeof first === "number" ? `${first}`.trim() : "";
}

function isShort(text: string): boolean {
  return text.length <= 80 && !text.includes("\n");
}

function markedAnswer(text: string): string | undefined {
  const tail = text.slice(-300);
  for (const pattern of MARKED) {
    const found = pattern.exec(tail)?.[1];
    if (found) return found;
  }
  return lastBoxed(text);
}

function lastBoxed(text: string): string | undefined {
  const box = text.lastIndexOf("\\boxed{");
  if (box < 0) return undefined;
  const start = box + "\\boxed{".length;
  for (let at = start, depth = 1; at < text.length; at++) {
    if (text[at] === "\\") at++;
    else if (text[at] === "{") depth++;
    else if (text[at] === "}" && --depth === 0) return text.slice(start, at).trim();
  }
  return undefined;
}

/** "$1$,$2$" is typeset maths; "$5" and "$5 or $6" are money. */
function withoutDollars(answer: string): string {
  if (!answer.startsWith("$") || !/.\$\.?$/.test(answer.slice(-3))) return answer;
  return answer.replace(/\$\.$|(?<!\\)\$/g, "").trim() || answer;
}
