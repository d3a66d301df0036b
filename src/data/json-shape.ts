/** JSON is measured before it is parsed, since brackets and commas cost far more in memory than in text. */
import { stringEnd } from "../core/json-text.ts";
import { LIMITS } from "./limits.ts";

/** What passes a limit, as a phrase that follows "the row". */
export function excessOf(depth: number, values: number): string | undefined {
  if (depth > LIMITS.nesting) return `nests deeper than the limit of ${LIMITS.nesting}`;
  return values > LIMITS.values ? `holds more than the limit of ${LIMITS.values} values` : undefined;
}

/** For JSON inside a cell, which the splitter saw only as a string. Gives the text back, or throws. */
export function withinLimits(json: string): string {
  for (let at = 0, depth = 0, values = 0; at < json.length; at++) {
    const char = json.charAt(at);
    if (char === '"') at = stringEnd(json, at) - 1;
    else if (char === "]" || char === "}") depth--;
    else if (char === "[" || char === "{" || char === ",") {
      const excess = excessOf(char === "," ? depth : ++depth, ++values);
      if (excess) throw new RangeError(`the JSON ${excess}`);
    }
  }
  return json;
}
