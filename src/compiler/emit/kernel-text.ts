import { kernel } from "./kernel.generated.ts";

/** The kernel as JavaScript text, made by the build. Numbers are indexes of `statements`. */
export interface KernelText {
  readonly imports: readonly string[];
  readonly statements: readonly { readonly text: string; readonly needs: readonly number[] }[];
  readonly exports: readonly { readonly name: string; readonly local: string; readonly statement: number }[];
  readonly formats: Readonly<Record<string, number>>;
}

const parts = new Map<string, Buffer>();

/** Declares `loadKernel()`, which returns these exports, with as much of the kernel as they and these formats can reach. */
export function kernelFor(names: readonly string[], formats: readonly string[]): Buffer {
  const key = [names, formats].join();
  let part = parts.get(key);
  if (part) return part;

  const used = kernel.exports.filter(({ name }) => names.includes(name));
  const roots = [...used.map(({ statement }) => statement), ...formats.map((kind) => kernel.formats[kind])];
  const reached = new Set(roots);
  for (const index of reached) for (const needed of kernel.statements[index].needs) reached.add(needed);
  const lines = [
    ...kernel.imports,
    "// Inside a function, V8 takes the kernel's buffers for constants.",
    "function loadKernel() {",
    ...kernel.statements.filter((_, index) => reached.has(index)).map(({ text }) => text),
    `return { ${used.map(({ name, local }) => (name === local ? name : `${name}: ${local}`)).join(", ")} };`,
    "}\n",
  ];
  parts.set(key, (part = Buffer.from(lines.join("\n"))));
  return part;
}
