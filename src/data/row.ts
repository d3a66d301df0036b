/** One record of a data file. */
export interface Row {
  /** For messages: `file.csv, row 7`. */
  where: string;
  /** By column name, in lower case with underscores. A table's cells are all strings. */
  values: Record<string, unknown>;
  /** A CSV file's separator, which hints at how the file writes numbers. */
  separator?: string;
}

export interface RowOptions {
  /** A workbook's sheet, by name or by number from 1. */
  sheet?: string | undefined;
  /** The user's column for each role. These names help to find a table's header. */
  columns?: Record<string, string> | undefined;
}
