import { InputError } from "../core/errors.ts";
import type { Example, Kind } from "../core/types.ts";
import { type Body, bodyOf, exampleOf } from "./example.ts";
import { checkMapping, Fields, type Mapping } from "./fields.ts";
import { stemOf } from "./folders.ts";
import { withParagraphs } from "./hotpot.ts";
import { withImages } from "./images.ts";
import type { Role } from "./names.ts";
import { readRows } from "./rows.ts";
import { takeWhile } from "./sample.ts";
import { isSqlRow, sqlRow } from "./spider.ts";
import { type FileStyle, StyleSample } from "./style.ts";

export interface DataOptions {
  /** Gives every row this kind, instead of the one detected. */
  kind?: Kind | undefined;
  /** Reads only the first rows. */
  limit?: number | undefined;
  /** For a folder, a benchmark or a generator. The default is "test". */
  split?: string | undefined;
  /** For a generator. */
  seed?: number | undefined;
  /** A generator's own settings, like `{size: 5, distance: "2-5"}`. */
  generate?: Record<string, string | number> | undefined;
  /** The column for each role, like `{question: "Frage"}`. A dotted path reaches into a nested value. */
  columns?: Record<string, string> | undefined;
  /** A workbook's sheet, by name or by number from 1. */
  sheet?: string | undefined;
}

export interface ReadRow {
  example: Example;
  fields: Fields;
  /** What is amiss in a row that can still be used. */
  warning?: string | undefined;
}

export function checkLimit(limit: number | undefined): void {
  if (limit === undefined || (Number.isInteger(limit) && limit >= 1)) return;
  throw new InputError(`--limit must be a whole number from 1 up, not ${limit}.`);
}

/** Returns a function that streams the files' rows as examples, the same way each time. */
export function exampleReader(files: string[], options: DataOptions): () => AsyncGenerator<ReadRow> {
  checkLimit(options.limit);
  const mapping = checkMapping(options.columns);
  const styles = new Map<string, FileStyle>();
  return async function* () {
    let total = 0;
    for (const file of files) {
      const style = styles.get(file) ?? (await styleOf(file, options, mapping));
      styles.set(file, style);
      const prefix = files.length > 1 ? `${stemOf(file)}/` : "";
      let number = 0;
      for await (const row of readRows(file, options)) {
        const fields = new Fields(row, mapping);
        const { warning, ...body }: Body & { warning?: string } = isSqlRow(fields)
          ? await sqlRow(fields, file)
          : bodyOf(fields, style, options.kind);
        const example = withParagraphs(exampleOf(fields, body, `${prefix}${++number}`), row);
        yield { example: await withImages(example, fields, file), fields, warning };
        if (++total === options.limit) return;
      }
    }
  };
}

async function styleOf(file: string, options: DataOptions, mapping: Mapping): Promise<FileStyle> {
  const sample = new StyleSample();
  const unseen = new Set(Object.keys(mapping) as Role[]);
  let first: Fields | undefined;
  await takeWhile(readRows(file, options), (row) => {
    const fields = new Fields(row, mapping);
    first ??= fields;
    for (const role of unseen) if (fields.column(role) !== undefined) unseen.delete(role);
    sample.add(fields);
    return !sample.full;
  });
  if (!first) {
    throw new InputError(
      `${file} has no rows of data. A table needs a header with at least one row below it.`,
    );
  }
  // A misspelt answer column would otherwise pass as a file without keys.
  for (const role of unseen) throw first.missing(role);
  return sample.style;
}
