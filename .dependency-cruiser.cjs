/** Imports point downwards only. Folders on one line may use each other, short of a cycle. */
const LAYERS = [
  ["cli"],
  ["server"],
  ["service"],
  ["learn"],
  ["run"],
  ["teams"],
  ["envs"],
  ["models", "experts", "grading", "data", "tools"],
  ["worlds"],
  ["engine", "sandbox", "store"],
  ["core"],
];

const folders = (names) => `^src/(${names.join("|")})/`;

module.exports = {
  forbidden: [
    ...LAYERS.slice(1).map((layer, index) => ({
      name: `${layer[0]}-imports-upwards`,
      severity: "error",
      from: { path: folders(layer) },
      to: { path: [folders(LAYERS.slice(0, index + 1).flat()), "^src/index"] },
    })),
    {
      name: "folder-in-no-layer",
      severity: "error",
      from: { path: "^src/[^/]+/", pathNot: folders(LAYERS.flat()) },
      to: {},
    },
    {
      name: "cycle",
      severity: "error",
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } },
    },
  ],
  options: { tsPreCompilationDeps: true, includeOnly: "^src/", tsConfig: { fileName: "tsconfig.json" } },
};
