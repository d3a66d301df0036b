import { withinLimits } from "./json-shape.ts";

const ITEM = /\s*(?:'([^'\\]*(?:\\.[^'\\]*)*)'|"([^"\\]*(?:\\.[^"\\]*)*)"|(-?[\d.]+))\s*,?/sy;
const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", "\\": "\\", "'": "'", '"': '"' };

/** A list, or one stored in a cell as JSON or as pandas prints it. Undefined for anything else. */
export function listOf(value: unknown): unknown[] | undefined {
  const list = unpacked(value);
  return Array.isArray(list) ? list : undefined;
}

/** The list or object that a cell spells out; any other value as it is. */
export function unpacked(value: unknown): unknown {
  if (typeof value !== "string") return value;
  const text = value.trim();
  if (!/^[[{]/.test(text)) return value;
  try {
    return JSON.parse(withinLimits(text));
  } catch {
    return pythonList(text) ?? value;
  }
}

function pythonList(text: string): string[] | undefined {
  if (!text.startsWith("[") || !text.endsWith("]")) return undefined;
  const items: string[] = [];
  ITEM.lastIndex = 1;
  while (ITEM.lastIndex < text.length - 1) {
    const match = ITEM.exec(text);
    if (!match) return undefined;
    items.push(
      (match[1] ?? match[2] ?? match[3] ?? "").replace(
        /\\(x[\da-f]{2}|u[\da-f]{4}|U00(?:0[\da-f]|10)[\da-f]{4}|.)/gs,
        character,
      ),
    );
  }
  return items;
}

function character(written: string, code: string): string {
  if (code.length > 1) return String.fromCodePoint(Number.parseInt(code.slice(1), 16));
  return ESCAPES[code] ?? written;
}
