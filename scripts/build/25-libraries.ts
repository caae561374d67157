// Makes one file of each library that expressions use, so that `generate` and `bundle` can pass it on.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "rolldown";
import { LIBRARY_NAMES, libraryFile } from "../../src/kernel/libraries.ts";

/** Data in a package that its own licence file does not mention. */
const CREDITS: Record<string, string | undefined> = {
  tldts: "It holds the Public Suffix List (https://publicsuffix.org/list/), under the Mozilla Public License 2.0.",
};

function noticeOf(folder: string): string {
  const { name, version } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8")) as Record<string, string>;
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  if (files.length === 0) throw new Error(`${name} has no licence file`);
  const texts = files.map((file) => readFileSync(join(folder, file), "utf8").replaceAll("\r\n", "\n").trim());
  return `/*! ${name} ${version}\n\n${[...texts, ...(CREDITS[name] ? [CREDITS[name]] : [])].join("\n\n").replaceAll("*/", "* /")}\n*/\n`;
}

for (const name of LIBRARY_NAMES) {
  const { output } = await build({
    input: name,
    platform: "node",
    write: false,
    output: { format: "cjs", exports: "named", minify: true },
  });
  const { code, moduleIds } = output[0];
  const packages = new Set(moduleIds.flatMap((id) => /^.*node_modules[\\/][^\\/]+/.exec(id) ?? []));
  mkdirSync(dirname(libraryFile(name)), { recursive: true });
  writeFileSync(libraryFile(name), `${[...packages].sort().map(noticeOf).join("")}${code}\n`);
}
