import { resolve } from "node:path";
import { compile, compileEach } from "../../src/compiler/compile.ts";
import { checkAgainst } from "../../src/tools/against/against.ts";

const textOf = (jobs: object): string =>
  [jobs]
    .flat()
    .map((job) => JSON.stringify(job))
    .join("\n---\n");

/** What `check` finds in a job or a list of them, or with `old` what `check --against` does. */
export function findings(spec: object, old?: object) {
  const history = old && {
    ...compileEach([resolve("job.yaml")], () => textOf(old)),
    ref: "HEAD",
    isElsewhere: () => false,
  };
  let ddl: string[] = [];
  const { diagnostics } = compile(
    "job.yaml",
    () => textOf(spec),
    history && ((jobs) => (ddl = checkAgainst(history, jobs))),
  );
  return { diagnostics, ddl };
}

export const codes = (spec: object, old?: object) => findings(spec, old).diagnostics.map(({ code }) => code);
