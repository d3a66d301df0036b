import { posix } from "node:path";
import { InputError, messageOf } from "../core/errors.ts";
import type { DataFile } from "./bytes.ts";
import { findHeader, HEADER_SEARCH, type Header, isFilled, type Line } from "./header.ts";
import { LIMITS, rowTooLong, textMeter } from "./limits.ts";
import type { Row, RowOptions } from "./row.ts";
import { sample } from "./sample.ts";
import { tableRows } from "./table.ts";
import { type Cell, cellReader, runCollector } from "./xlsx-cells.ts";
import { Parts } from "./xlsx-parts.ts";

interface Sheet {
  name: string;
  part: string;
  hidden: boolean;
}

/** Reads the sheet that was asked for, or else the first visible one that has a recognised header. */
export async function* readXlsx(file: DataFile, options: RowOptions): AsyncGenerator<Row> {
  try {
    const parts = await Parts.open(file);
    const { sheets, date1904 } = await readWorkbook(parts);
    const textOf = await cellReader(parts, date1904);
    let best: { sheet: Sheet; header: Header } | undefined;
    for (const sheet of candidates(file.path, sheets, options.sheet)) {
      const lines = await sample(sheetLines(parts, sheet, textOf), HEADER_SEARCH);
      const header = findHeader(lines, options);
      if (lines.length > 0 && header.recognised > (best?.header.recognised ?? -1)) best = { sheet, header };
      if (header.recognised >= 2) break;
    }
    if (!best) return;
    const label = sheets.length > 1 ? `${file.path}, sheet "${best.sheet.name}"` : file.path;
    yield* tableRows(label, sheetLines(parts, best.sheet, metered(file, textOf)), best.header);
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`${file.path} is a damaged workbook (${messageOf(error)}). Save it again.`);
  }
}

async function readWorkbook(parts: Parts): Promise<{ sheets: Sheet[]; date1904: boolean }> {
  const targets = new Map<string | undefined, string>();
  await parts.visit("xl/_rels/workbook.xml.rels", {
    open: (_, { Id, Target }) => Target && targets.set(Id, posix.resolve("/xl", Target).slice(1)),
  });
  const sheets: Sheet[] = [];
  let date1904 = false;
  await parts.visit("xl/workbook.xml", {
    open(tag, attributes) {
      if (tag === "workbookPr") date1904 ||= ["1", "true"].includes(attributes.date1904 ?? "");
      if (tag !== "sheet") return;
      const { name = "", state = "visible" } = attributes;
      const link = Object.keys(attributes).find((key) => key.endsWith(":id")) ?? "";
      sheets.push({ name, part: targets.get(attributes[link]) ?? "", hidden: state !== "visible" });
    },
  });
  if (sheets.length === 0) {
    throw new InputError(
      `${parts.path} is a zip archive, but no xlsx workbook. Unpack it, or save it as xlsx.`,
    );
  }
  return { sheets, date1904 };
}

function candidates(path: string, sheets: Sheet[], wanted: string | undefined): Sheet[] {
  if (wanted === undefined) {
    // A part counts once towards the limit on unpacking, so it is searched once, however many sheets name it.
    const parts = new Set<string>();
    const isNew = (part: string): boolean => !parts.has(part) && Boolean(parts.add(part));
    return sheets.filter(({ hidden, part }) => !hidden && isNew(part.toLowerCase()));
  }
  const fold = (name: string): string => name.trim().toLowerCase();
  const sheet = sheets.find(({ name }) => fold(name) === fold(wanted)) ?? sheets[Number(wanted) - 1];
  if (sheet) return [sheet];
  const names = sheets.map(({ name }) => `"${name}"`).join(", ");
  throw new InputError(`${path} has no sheet "${wanted}". Give --sheet one of ${names}.`);
}

function metered(file: DataFile, textOf: (cell: Cell) => string): (cell: Cell) => string {
  const count = textMeter(file);
  return (cell) => {
    const text = textOf(cell);
    count(text.length);
    return text;
  };
}

async function* sheetLines(parts: Parts, sheet: Sheet, textOf: (cell: Cell) => string): AsyncGenerator<Line> {
  const ready: Line[] = [];
  let line: Line = { number: 0, cells: [] };
  let cell: Cell = { type: undefined, style: 0, text: "", formula: false };
  let column = -1;
  const runs = runCollector((text) => {
    cell.text += text;
  });
  const pieces = parts.stream(sheet.part, {
    open(tag, attributes) {
      const { r, t, s } = attributes;
      if (tag === "row") {
        line = { number: Number(r) || line.number + 1, cells: [] };
        column = -1;
      } else if (tag === "c") {
        column = r ? columnIndex(r) : column + 1;
        cell = { type: t, style: Number(s ?? 0), text: "", formula: false };
      } else runs.open(tag, attributes);
    },
    close(tag, text) {
      if (tag === "v") cell.text = text;
      else if (tag === "f") cell.formula = true;
      else if (tag === "c") place(line.cells, column, textOf(cell));
      else if (tag !== "row") runs.close(tag, text);
      else if (line.cells.some(isFilled)) ready.push(checked(line, parts.path));
    },
  });
  for await (const _ of pieces) yield* ready.splice(0);
}

function checked(line: Line, path: string): Line {
  if (line.cells.reduce((chars, cell) => chars + cell.length, 0) <= LIMITS.rowChars) return line;
  throw rowTooLong(`${path}, row ${line.number}`);
}

function columnIndex(reference: string): number {
  const letters = /^[A-Z]{0,4}/.exec(reference)?.[0] ?? "";
  return [...letters].reduce((index, letter) => index * 26 + letter.charCodeAt(0) - 64, 0) - 1;
}

function place(cells: string[], column: number, text: string): void {
  if (column < 0 || column >= LIMITS.columns) throw new Error("a cell lies outside the sheet");
  if (text === "") return;
  while (cells.length < column) cells.push("");
  cells[column] = text;
}
