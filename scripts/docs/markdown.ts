export const NOTICE = "<!-- Made by `npm run docs`. Change the declarations under src/ instead. -->";

export const code = (text: unknown): string => `\`${String(text)}\``;
const row = (cells: readonly string[]): string => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
export const table = (head: readonly string[], rows: readonly string[][]): string =>
  [row(head), `|${"---|".repeat(head.length)}`, ...rows.map(row)].join("\n");
