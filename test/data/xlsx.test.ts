import { strToU8, zipSync } from "fflate";
import { expect, test } from "vitest";
import writeXlsx from "write-excel-file/node";
import { handmade, shown } from "./helpers.ts";

const workbook = (sheets) =>
  writeXlsx(Object.entries(sheets).map(([sheet, data]) => ({ sheet, data }))).toBuffer();

const answers = async (content, options) =>
  (await shown("a.xlsx", content, options)).map((row) => row.answer);

test("cells are read as the person who typed them meant", async () => {
  const cells = [
    0.1 + 0.2,
    { value: 0.07, format: "0%" },
    { value: 1234.5, format: '#,##0.00 "days"' },
    { value: new Date("2024-03-15"), format: "dd/mm/yyyy" },
    { value: 0.5625, format: "hh:mm" },
    true,
    "R&D <b>",
    null,
  ];
  const content = await workbook({ S: [["Question", "Answer"], ...cells.map((cell) => ["q", cell])] });
  expect(await answers(content)).toEqual([
    "0.3",
    "7%",
    "1234.5",
    "2024-03-15",
    "13:30",
    "true",
    "R&D <b>",
    undefined,
  ]);
});

test("the table is found behind a sheet of notes, a title and an empty column", async () => {
  const content = await workbook({
    Notes: [["Read me first"], ["Ask before editing"]],
    Week1: [["Quiz"], [null], [null, "Question", "Answer"], [null, "q", 1, null, "a remark"]],
    Week2: [
      ["Question", "Answer"],
      ["q", 2],
      [null, 3],
    ],
  });
  expect(await answers(content)).toEqual(["1"]);
  expect(await answers(content, { sheet: "week2", limit: 1 })).toEqual(["2"]);
  await expect(answers(content, { sheet: "3" })).rejects.toThrow(
    'sheet "Week2", row 3: the question is empty',
  );
  await expect(answers(content, { sheet: "Other" })).rejects.toThrow(
    '--sheet one of "Notes", "Week1", "Week2"',
  );
});

test("rich text, escapes, formula results and the 1904 calendar", async () => {
  const strings = "<sst><si><r><t>Tō</t></r><r><t>kyō_x000D_\nJP</t></r><rPh><t>guide</t></rPh></si></sst>";
  const content = handmade(
    [
      '<x:c t="s"><x:v>0</x:v></x:c>',
      "<x:c><x:f>6*7</x:f><x:v>42</x:v></x:c>",
      '<x:c s="1"><x:v>1</x:v></x:c>',
    ],
    { settings: '<workbookPr date1904="1"/>', parts: { "xl/sharedStrings.xml": strings } },
  );
  expect(await answers(content)).toEqual(["Tōkyō\nJP", "42", "1904-01-02"]);
});

test("an error or a formula without a result is no key", async () => {
  await expect(answers(handmade(['<x:c t="e"><x:v>#N/A</x:v></x:c>']))).rejects.toThrow(/row 2: .*#N\/A/);
  await expect(answers(handmade(["<x:c><x:f>6*7</x:f></x:c>"]))).rejects.toThrow(/formulas are calculated/);
});

test("damaged archives and other zip files are refused", async () => {
  await expect(answers(handmade([]).subarray(0, 200))).rejects.toThrow(/damaged workbook/);
  await expect(answers(handmade(["<x:c>"]))).rejects.toThrow(/damaged workbook/);
  await expect(answers(zipSync({ "a.txt": strToU8("a") }))).rejects.toThrow(/no xlsx workbook/);
});

test("a zip bomb is refused, whether it declares its size or hides it", async () => {
  const declaring = (size) => {
    const content = handmade(Array(500).fill("<x:c><x:v>1</x:v></x:c>"));
    content.writeUInt32LE(size, content.lastIndexOf("PK\x01\x02") + 24);
    return content;
  };
  await expect(answers(declaring(2 ** 31))).rejects.toThrow(/unpacks to more than 64 MB/);
  await expect(answers(declaring(100))).rejects.toThrow(/too many bytes/);
});
