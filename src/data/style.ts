import { InputError } from "../core/errors.ts";
import { type ChoiceStyle, choiceStyle, type Options, optionsOf } from "./choices.ts";
import { isCodeRow } from "./code.ts";
import type { Fields } from "./fields.ts";
import { writtenKey } from "./keys.ts";
import { type KindStyle, kindStyle, type OpenRow } from "./kinds.ts";
import { LIMITS } from "./limits.ts";
import { needsDecimalComma } from "./numbers.ts";
import { questionOf } from "./question.ts";

/** What one row cannot tell about itself, judged from the first rows of its file. */
export interface FileStyle {
  kinds: KindStyle;
  choices: ChoiceStyle;
  decimalComma: boolean;
}

/** The same however few rows are asked for, so that `--limit` never changes how a row is read. */
const STYLE_ROWS = 1000;

/** What a row says about its file. Rows themselves are not kept: a thousand may hold gigabytes of tests. */
interface Glance extends OpenRow {
  options: Options | undefined;
}

/** Takes a file's first rows, until it has a thousand or as much text as one row may hold. */
export class StyleSample {
  readonly #rows: Glance[] = [];
  #count = 0;
  #chars = 0;
  #semicolons = false;

  get full(): boolean {
    return this.#count >= STYLE_ROWS || this.#chars > LIMITS.rowChars;
  }

  add(fields: Fields): void {
    this.#count++;
    this.#semicolons = fields.row.separator === ";";
    const row = glance(fields);
    if (!row) return;
    this.#rows.push(row);
    for (const text of [row.question, row.answer, ...(row.options?.texts ?? [])])
      this.#chars += text?.length ?? 0;
  }

  get style(): FileStyle {
    return fileStyle(this.#rows, this.#semicolons);
  }
}

function fileStyle(rows: Glance[], semicolons: boolean): FileStyle {
  const open = rows.filter(({ options }) => !options);
  // "12,5" may be a pair of numbers, unless a semicolon separates the cells or thousands are marked too.
  const decimalComma = open.some(
    ({ answer = "" }) => needsDecimalComma(answer) && (semicolons || /\d\.\d{3},/.test(answer)),
  );
  return {
    kinds: kindStyle(open, decimalComma),
    choices: choiceStyle(
      rows.flatMap(({ answer, options }) => (answer && options ? [{ answer, options }] : [])),
    ),
    decimalComma,
  };
}

function glance(fields: Fields): Glance | undefined {
  try {
    if (isCodeRow(fields)) return undefined;
    return { question: questionOf(fields), answer: writtenKey(fields)?.answer, options: optionsOf(fields) };
  } catch (error) {
    // A bad row says nothing about the file. It is reported if the limit reaches it.
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
