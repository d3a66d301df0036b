import { InputError } from "../core/errors.ts";
import { excessOf } from "./json-shape.ts";
import { LIMITS, rowTooLong } from "./limits.ts";

const HAS_CASES = /"(?:input_output|inputs|test_input|(?:public|private)_test(?:s|_cases))" ?:/;

export interface JsonPiece {
  text: string;
  where: string;
}

/**
 * Cuts a stream of text into its top-level objects, whether they stand one to a line, span lines or sit in
 * an array. It follows only strings and brackets, and leaves the rest to the much quicker `JSON.parse`.
 */
export class JsonSplitter {
  readonly #path: string;
  #line = 1;
  #count = 0;
  #inArray = false;
  #inRemark = false;
  #inString = false;
  #escaped = false;
  #depth = 0;
  #values = 0;
  #held = "";
  #where = "";
  #limit: number = LIMITS.rowChars;

  constructor(path: string) {
    this.#path = path;
  }

  *push(text: string): Generator<JsonPiece> {
    let at = 0;
    while (at < text.length) {
      const start = this.#depth === 0 ? this.#findObject(text, at) : at;
      at = this.#followObject(text, start);
      this.#held += text.slice(start, at);
      if (this.#held.length > this.#limit) this.#raiseLimit();
      if (this.#depth > 0 || !this.#held) continue;
      yield { text: this.#held, where: this.#where };
      this.#held = "";
      this.#values = 0;
      this.#limit = LIMITS.rowChars;
    }
  }

  end(): void {
    if (this.#depth > 0)
      throw this.#invalid("a bracket is never closed, so the file may have been cut short");
    if (this.#inArray) {
      throw new InputError(`${this.#path} ends before its closing "]", so it may have been cut short.`);
    }
  }

  #raiseLimit(): void {
    if (this.#limit === LIMITS.casesChars || !HAS_CASES.test(this.#held))
      throw rowTooLong(this.#where, this.#limit);
    this.#limit = LIMITS.casesChars;
  }

  /** Passes over what may stand between rows: commas, the array's brackets, comments and code fences. */
  #findObject(text: string, from: number): number {
    for (let at = from; at < text.length; at++) {
      const char = text.charAt(at);
      if (char === "\n") {
        this.#line++;
        this.#inRemark = false;
      } else if (this.#inRemark || char === " " || char === "," || char === "\t") continue;
      else if (char === "{") {
        this.#count++;
        this.#where = `${this.#path}, ${this.#inArray ? `row ${this.#count}` : `line ${this.#line}`}`;
        return at;
      } else if (char === (this.#inArray ? "]" : "[")) this.#inArray = !this.#inArray;
      else if ("/#`".includes(char)) this.#inRemark = true;
      else {
        throw new InputError(
          `${this.#path}, line ${this.#line}: each row must be a JSON object, like ` +
            `{"question": "...", "answer": "..."}, but this one starts with ${JSON.stringify(char)}.`,
        );
      }
    }
    return text.length;
  }

  /** The position after the current object's last brace, or the end of the text. */
  #followObject(text: string, from: number): number {
    for (let at = from; at < text.length; at++) {
      const char = text.charAt(at);
      if (this.#inString) {
        if (char === "\n") throw this.#invalid("a quote is not closed on its line");
        if (char === '"' && !this.#escaped) this.#inString = false;
        this.#escaped = char === "\\" && !this.#escaped;
      } else if (char === '"') this.#inString = true;
      else if (char === "\n") this.#line++;
      else if (char === "{" || char === "[" || char === ",") {
        const excess = excessOf(char === "," ? this.#depth : ++this.#depth, ++this.#values);
        if (excess) throw new InputError(`${this.#where}: the row ${excess}.`);
      } else if ((char === "}" || char === "]") && --this.#depth === 0) return at + 1;
    }
    return text.length;
  }

  #invalid(reason: string): InputError {
    return new InputError(`${this.#where}: this is not valid JSON: ${reason}. Correct or remove it.`);
  }
}
