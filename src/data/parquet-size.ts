/** What a Parquet row group will take in memory, found before any of it is unpacked. */
import type { AsyncBuffer, ColumnMetaData } from "hyparquet";
import { deserializeTCompactProtocol } from "hyparquet/src/thrift.js";

/** Repeated values and nulls take no room in the file, but each has a slot once it is read. */
const BYTES = { value: 8, row: 64 };

/** Thrift's `PageHeader`: the sizes unpacked and packed, and three kinds of header that open with a count. */
type PageHeader = Record<"field_2" | "field_3", number> &
  Partial<Record<"field_5" | "field_7" | "field_8", { field_1: number }>>;

/** Decoders go by each page's own header, so the file's summary is believed only when it is over `most`. */
export async function heldBytes(
  file: AsyncBuffer,
  columns: ColumnMetaData[],
  rows: number,
  most: number,
): Promise<number> {
  const declared = columns.reduce((sum, column) => sum + Number(column.total_uncompressed_size), 0);
  if (declared > most) return declared;
  let [unpacked, slots] = [0, rows * BYTES.row];
  for (const column of columns) {
    const packed = Number(column.total_compressed_size);
    const start = Number(column.dictionary_page_offset || column.data_page_offset);
    if (!(start >= 0 && packed >= 0 && start + packed <= file.byteLength))
      throw new Error("a column lies outside the file");
    if (packed > most) return packed;
    for (const page of pagesIn(await file.slice(start, start + packed))) {
      unpacked += page.bytes;
      slots += page.values * BYTES.value;
    }
  }
  return Math.max(unpacked, slots);
}

function* pagesIn(chunk: ArrayBuffer): Generator<{ bytes: number; values: number }> {
  const reader = { view: new DataView(chunk), offset: 0 };
  while (reader.offset < chunk.byteLength - 1) {
    const header = deserializeTCompactProtocol(reader) as PageHeader;
    const values = (header.field_5 ?? header.field_7 ?? header.field_8)?.field_1 ?? 0;
    if (![header.field_2, header.field_3, values].every((size) => Number.isInteger(size) && size >= 0))
      throw new Error("a page has no size");
    yield { bytes: header.field_2, values };
    reader.offset += header.field_3;
  }
}
