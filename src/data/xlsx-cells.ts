import SSF from "ssf";
import type { Parts, XmlVisitor } from "./xlsx-parts.ts";

export interface Cell {
  type: string | undefined;
  style: number;
  text: string;
  formula: boolean;
}

type Shown = "date" | "time" | "percent" | "number";

/** Excel's own limits: the characters of a format, and the day after 31 December 9999. */
const LONGEST_FORMAT = 255;
const END_OF_DAYS = 2_958_466;

/** Turns cells into the text that a person meant: dates as ISO dates, and 25% as "25%" and not 0.25. */
export async function cellReader(parts: Parts, date1904: boolean): Promise<(cell: Cell) => string> {
  const strings = await sharedStrings(parts);
  const styles = await cellStyles(parts);
  return ({ type, style, text, formula }) => {
    // A script that writes a formula stores no result until a spreadsheet has opened the file.
    if (formula && text === "" && type !== "str") return "#UNCALCULATED!";
    if (text === "") return "";
    if (type === "s") return strings[Number(text)] ?? "#REF!";
    if (type === "b") return text === "1" ? "true" : "false";
    if (type === "d") return text.replace(/T00:00:00(\.0+)?Z?$/, "");
    return type && type !== "n" ? unescaped(text) : numberText(text, styles[style] ?? "number", date1904);
  };
}

/** Collects the runs of a string, leaving out the phonetic guides that Japanese Excel adds. */
export function runCollector(add: (text: string) => void): Required<XmlVisitor> {
  let phonetic = false;
  return {
    open(tag) {
      if (tag === "rPh") phonetic = true;
    },
    close(tag, text) {
      if (tag === "rPh") phonetic = false;
      else if (tag === "t" && !phonetic) add(text);
    },
  };
}

async function sharedStrings(parts: Parts): Promise<string[]> {
  const strings: string[] = [];
  const pieces: string[] = [];
  const runs = runCollector((text) => pieces.push(text));
  await parts.visit("xl/sharedStrings.xml", {
    open: runs.open,
    close(tag, text) {
      runs.close(tag, text);
      if (tag === "si") strings.push(unescaped(pieces.splice(0).join("")));
    },
  });
  return strings;
}

async function cellStyles(parts: Parts): Promise<Shown[]> {
  const builtIn = Object.entries(SSF.get_table());
  const formats = new Map(builtIn.map(([id, format]) => [Number(id), shownAs(format)]));
  const styles: Shown[] = [];
  let inCellStyles = false;
  await parts.visit("xl/styles.xml", {
    open(tag, { numFmtId, formatCode }) {
      if (tag === "numFmt")
        formats.set(Number(numFmtId), shownAs(formatCode?.slice(0, LONGEST_FORMAT) ?? ""));
      else if (tag === "cellXfs") inCellStyles = true;
      else if (tag === "xf" && inCellStyles) styles.push(formats.get(Number(numFmtId)) ?? "number");
    },
    close(tag) {
      if (tag === "cellXfs") inCellStyles = false;
    },
  });
  return styles;
}

function shownAs(format: string): Shown {
  const symbols = format.replace(/"[^"]*"|\\.|\[[^\]]*\]/g, "");
  if (SSF.is_date(format)) return /[dy]|mmm/i.test(symbols) ? "date" : "time";
  return symbols.includes("%") ? "percent" : "number";
}

function numberText(text: string, shown: Shown, date1904: boolean): string {
  const value = Number(text);
  if (!Number.isFinite(value)) return text;
  // Excel shows 15 digits; the rest is binary noise, as in 0.30000000000000004.
  const rounded = (x: number): string => `${Number(x.toPrecision(15))}`;
  if (shown === "percent") return `${rounded(value * 100)}%`;
  if (shown === "number" || value < 0 || value >= END_OF_DAYS)
    return /^-?\d+$/.test(text) ? text : rounded(value);
  const clock = Math.round(value * 86_400) % 60 === 0 ? "mm" : "mm:ss";
  if (shown === "time") return SSF.format(`[h]:${clock}`, value);
  return SSF.format(Number.isInteger(value) ? "yyyy-mm-dd" : `yyyy-mm-dd hh:${clock}`, value, { date1904 });
}

/** Workbooks write control characters as `_x000D_`. */
function unescaped(text: string): string {
  return text
    .replace(/_x([\dA-F]{4})_/gi, (_, code: string) => String.fromCharCode(Number.parseInt(code, 16)))
    .replace(/\r\n?/g, "\n");
}
