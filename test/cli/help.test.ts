/** Help, and what a slip of the keys gets. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { createProgram } from "../../src/cli/program.ts";
import { didYouMean } from "../../src/core/suggest.ts";
import { run } from "../../src/run/run.ts";
import { runFields } from "../../src/run/settings.ts";
import { allCommands, wordsOf } from "../helpers/commands.ts";

/** Parses a line as the command would, and gives the subcommand that it reaches, without running it. */
function reached(args: string[]) {
  const program = createProgram();
  let found: string[] | undefined;
  for (const { words, command } of allCommands(program)) {
    command.configureOutput({ writeErr() {} });
    if (command.commands.length) continue;
    command.action(() => {
      found = words;
    });
  }
  program.parse(args, { from: "user" });
  return found;
}

test("every command's help has examples of that command, and they parse", () => {
  const checked = new Map<string, string[]>();
  for (const { words, command } of allCommands()) {
    let help = "";
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    const lines = /\nExamples?:\n(.+)\n$/s.exec(help)?.[1].split("\n") ?? [];
    expect(lines.length, `confer ${words.join(" ")}`).toBeGreaterThan(0);
    for (const line of lines) {
      expect(line).toMatch(/^ {2}confer /);
      if (!checked.has(line)) checked.set(line, reached(wordsOf(line)));
      expect(checked.get(line).slice(0, words.length), line).toEqual(words);
    }
  }
});

test.each([
  ["trian sft", "train"],
  ["train dplo", "dlpo"],
  ["run --max_tokens 5", "--max-tokens"],
  ["lessons list --serach x", "--search"],
])("`confer %s` suggests %s", (line, meant) => {
  expect(() => reached(line.split(" "))).toThrow(`(Did you mean ${meant}?)`);
});

test.each([
  [{ modle: "m" }, 'The setting "modle" is unknown. Did you mean "model"?'],
  [{ max_tokens: 5 }, 'Did you mean "maxTokens"?'],
  [{ temp: 1 }, 'Did you mean "temperature"?'],
  [{ expert: "termnial" }, /"expert" must be one of none, .*\. Did you mean "terminal"\?$/],
  [{ model: ["a", { name: "b", baseURL: "u" }] }, 'at [1].baseURL, is unknown. Did you mean "baseUrl"?'],
  [{ roles: { a: { train: { temprature: 1 } } } }, 'at a.train.temprature, is unknown. Did you mean "temp'],
  [{ create: "no" }, 'The setting "create" must be true or false.'],
  [{ zebra: 1 }, /^The setting "zebra" is unknown\.$/],
  [undefined, "The settings must be an object."],
])("the library refuses %j", (options, message) => expect(run(options)).rejects.toThrow(message));

test("any longer setting with two neighbouring letters swapped is found again", () => {
  const names = Object.keys(runFields);
  const swapping = fc.tuple(fc.constantFrom(...names.filter(({ length }) => length > 5)), fc.nat());
  fc.assert(
    fc.property(swapping, ([name, n]) => {
      const at = n % (name.length - 1);
      const typed = name.slice(0, at) + name[at + 1] + name[at] + name.slice(at + 2);
      expect(didYouMean(typed, names)).toBe(` Did you mean "${name}"?`);
    }),
    { seed: 1, numRuns: 300 },
  );
});
