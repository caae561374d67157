import { resolve } from "node:path";
import { checkJob } from "./checker/job.ts";
import { Site, TooManyMistakes } from "./checker/site.ts";
import { validate } from "./checker/validate.ts";
import { type Diagnostic, type Finding, isError, toDiagnostics } from "./diagnostics/diagnostic.ts";
import { checkAcross } from "./guard/across.ts";
import type { Plan } from "./plan.ts";
import { Loader } from "./yaml/loader.ts";
import type { Node } from "./yaml/parse.ts";
import type { ReadFile } from "./yaml/spec-file.ts";

export type { Diagnostic, ReadFile };

export interface Compiled {
  /** The jobs that have no error. */
  readonly plans: readonly Plan[];
  readonly diagnostics: readonly Diagnostic[];
}

/** A job that is right by itself. Checks that compare jobs report through its site. */
export interface Job {
  readonly plan: Plan;
  readonly site: Site;
}

/** Compiles the jobs in one or more files, and checks them against each other. `compare` may report more about them. */
export function compile(
  files: string | readonly string[],
  read: ReadFile,
  compare?: (jobs: readonly Job[]) => void,
): Compiled {
  const loader = new Loader(read);
  const fileFindings: Finding[] = [];
  const checked = [files].flat().flatMap((file) => {
    const path = resolve(file);
    const before = fileFindings.length;
    const roots = loader.load(path, fileFindings);
    const loaded = fileFindings.length === before;
    return roots.map((root) => ({ ...compileDocument(root, path, read), loaded }));
  });
  const sound = (): Job[] =>
    checked.flatMap(({ plan, site, loaded }) =>
      plan && loaded && !site.ledger.findings.some(isError) ? { plan, site } : [],
    );
  const jobs = sound();
  untilTooMany(() => checkAcross(jobs));
  untilTooMany(() => compare?.(jobs));
  return {
    plans: sound().map(({ plan }) => plan),
    diagnostics: toDiagnostics([...fileFindings, ...checked.flatMap(({ site }) => site.ledger.findings)]),
  };
}

/** Compiles a spec that is not in a file. `read` supplies what it names in `extends` or `schema_file`. */
export function compileText(text: string, file = "job.yaml", read: ReadFile = () => undefined): Compiled {
  return compile(file, (path) => (path === resolve(file) ? text : read(path)));
}

function compileDocument(root: Node, path: string, read: ReadFile): { plan: Plan | undefined; site: Site } {
  const site = new Site({ findings: [], faulty: new Set(), damaged: new Set() }, root);
  const plan = untilTooMany(() => {
    const spec = validate(site);
    return spec && checkJob(spec, site, path, read);
  });
  return { plan, site };
}

function untilTooMany<Result>(check: () => Result): Result | undefined {
  try {
    return check();
  } catch (error) {
    if (error instanceof TooManyMistakes) return undefined;
    throw error;
  }
}
