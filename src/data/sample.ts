/**
 * Gives `take` the first items of a stream until it returns false, and closes the stream. A fault after the
 * first item only ends the sample: the pass that really reads that far reports it.
 */
export async function takeWhile<T>(items: AsyncIterable<T>, take: (item: T) => boolean): Promise<void> {
  let begun = false;
  try {
    for await (const item of items) {
      const more = take(item);
      begun = true;
      if (!more) break;
    }
  } catch (error) {
    if (!begun) throw error;
  }
}

export async function sample<T>(items: AsyncIterable<T>, count: number): Promise<T[]> {
  const taken: T[] = [];
  await takeWhile(items, (item) => taken.push(item) < count);
  return taken;
}
