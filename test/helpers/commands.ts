import { createProgram } from "../../src/cli/program.ts";

/** The command and everything under it, each with the words that lead to it. */
export function allCommands(command = createProgram(), words: string[] = []) {
  return [{ words, command }, ...command.commands.flatMap((sub) => allCommands(sub, [...words, sub.name()]))];
}

/** A command line's words after `confer`, up to a redirection. */
export function wordsOf(line: string) {
  const words = [...line.split(" > ")[0].matchAll(/"([^"]*)"|\S+/g)];
  return words.slice(1).map(([bare, quoted]) => quoted ?? bare);
}
