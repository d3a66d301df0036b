/** Makes PostgreSQL take and give the same values as SQLite. */
import type { CustomTypesConfig } from "pg";

const BIGINT = 20;
const TEXT = 25;

/** Its text cannot hold a NUL, so U+0001 escapes that and itself. JSON holds neither, and is stored as it is. */
export function stored(value: unknown): unknown {
  if (typeof value !== "string") return value;
  return value.replaceAll("\x01", "\x01\x02").replaceAll("\0", "\x01\x01");
}

function restored(text: string): string {
  return text.replaceAll("\x01\x01", "\0").replaceAll("\x01\x02", "\x01");
}

/** The driver gives counts and `bigint`s as strings. Ours are times and ids, which a number holds exactly. */
export function parsers(usual: CustomTypesConfig): CustomTypesConfig {
  const own: Record<number, (text: string) => unknown> = { [BIGINT]: Number, [TEXT]: restored };
  return { getTypeParser: (type, format) => own[type] ?? usual.getTypeParser(type, format) };
}
