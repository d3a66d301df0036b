/** Valid inputs, damaged; and the one property that every parser shares. */
import fc from "fast-check";
import { expect } from "vitest";
import { InputError } from "../../src/core/errors.ts";
import { pick, seededRandom } from "../../src/core/random.ts";

export interface Effort {
  runs: number;
  /** The most characters to which a piece of an input is repeated. */
  longest: number;
  seed: number;
  /** Of CPU for one input. Hundreds of times the usual, so only backtracking or a loop comes near it. */
  patienceMs: number;
}

const ODD = [
  ..."\"'`\\{}[]()<>,;:|\t\n\r \0#$*_^=-.09aZé😀\ud800\ufeff\u2028",
  "__proto__",
  "constructor",
  "1e999",
];

/** One of `samples` after a few edits. Repeating a piece is what finds patterns that backtrack. */
export function damagedText(samples: string[], { longest }: Pick<Effort, "longest">) {
  return fc.noBias(fc.nat()).map((seed) => {
    const random = seededRandom(seed);
    const upTo = (most) => Math.floor(random() * (most + 1));
    const pieceOf = (text, at = upTo(text.length)) => text.slice(at, at + 1 + upTo(upTo(16)));
    const repeated = (piece) =>
      piece.repeat(upTo(pick([30, 900, 900, longest], random)) / (piece.length || 1));
    let text = pick(samples, random);
    for (let edits = 1 + upTo(3); edits > 0; edits--) {
      const at = upTo(text.length);
      const [before, after] = [text.slice(0, at), text.slice(at)];
      text = pick(
        [
          () => before,
          () => before + after.slice(1 + upTo(8)),
          () => before + pick(ODD, random) + after.slice(upTo(1)),
          () => before + pieceOf(pick(samples, random)) + after,
          () => before + repeated(pieceOf(text, at)) + after,
          () => before + repeated(pieceOf(pick(samples, random))) + after,
          () => before + repeated(pick(ODD, random)) + after,
        ],
        random,
      )();
    }
    return text;
  });
}

export function damagedBytes(samples: Uint8Array[]) {
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(255)), { minLength: 1, maxLength: 3 });
  return fc.tuple(fc.constantFrom(...samples), edits).map(([sample, changes]) => {
    const bytes = Buffer.from(sample);
    for (const [at, byte] of changes) bytes[at % bytes.length] = byte;
    return bytes;
  });
}

const junk = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(
    { toString: 1 },
    [{ toString: 1 }],
    [[]],
    [null],
    {},
    "",
    "[]",
    "{}",
    "[[",
    0,
    -1,
    true,
    null,
  ),
);

/** One of `samples` with one part, at any depth, of another type or with damaged text. */
export function damagedValue(samples: object[], effort: Effort) {
  return fc.tuple(fc.constantFrom(...samples), fc.noBias(fc.nat()), junk).map(([sample, seed, other]) => {
    const random = seededRandom(seed);
    const copy = structuredClone(sample);
    for (let holder = copy; ; ) {
      const key = pick(Object.keys(holder), random) ?? "0";
      const part = holder[key];
      if (part && typeof part === "object" && random() < 0.7) holder = part;
      else {
        const asText = typeof part === "string" && random() < 0.5;
        holder[key] = asText ? fc.sample(damagedText([part], effort), { seed, numRuns: 1 })[0] : other;
        return copy;
      }
    }
  });
}

/** `parse` gives a result or an InputError for every input, and soon. Some inputs must give a result. */
export async function survives<T>(inputs: fc.Arbitrary<T>, effort: Effort, parse: (input: T) => unknown) {
  let results = 0;
  const property = fc.asyncProperty(inputs, async (input) => {
    const before = process.cpuUsage();
    try {
      if ((await parse(input)) != null) results++;
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
    }
    expect(process.cpuUsage(before).user / 1000).toBeLessThan(effort.patienceMs);
  });
  await fc.assert(property, { seed: effort.seed, numRuns: effort.runs, endOnFailure: true });
  expect(results).toBeGreaterThan(effort.runs / 50);
}

export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
