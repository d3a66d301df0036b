/** The examples that end each command's help. */
import type { Command } from "commander";

const examples = new WeakMap<Command, string[]>();

export function addExamples(command: Command, lines: string[]): Command {
  examples.set(command, lines);
  const title = lines.length > 1 ? "Examples" : "Example";
  return command.addHelpText("after", `\n${title}:\n${lines.map((line) => `  ${line}`).join("\n")}`);
}

/** A command that only gathers others, such as `confer train`, shows theirs. */
export function lendExamples(group: Command): void {
  const lines = group.commands.flatMap((command) => examples.get(command) ?? []);
  if (lines.length) addExamples(group, lines);
}
