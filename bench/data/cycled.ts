/** Repeats the first records, for inputs of gigabytes that would take longer to invent than to run. */
export function cycled(record: () => string, period = 100_003): () => string {
  const records: string[] = [];
  let count = 0;
  return () => (records[count++ % period] ??= record());
}
