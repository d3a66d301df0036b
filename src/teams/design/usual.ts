/** How far a node goes when its design does not say. Browsers import this file. */
export const USUAL = { turns: 10, rounds: 2, revisions: 2, loops: 10, steps: 50 };
