import { existsSync, readdirSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { sourceType } from "../../connectors/registry.ts";
import { EXIT, UserError } from "../../kernel/errors.ts";
import type { Job } from "../job/job.ts";
import { leadsTo } from "../job/target.ts";
import { meaningOf, versioned } from "../state/fingerprints.ts";
import { readsInFormat1 } from "../state/format-1.ts";
import { isRunning } from "../state/lock.ts";
import { stateRoot } from "../state/places.ts";
import type { Store } from "../state/store.ts";
import { State } from "../state/store.ts";
import { identities, targets, totals } from "../state/tables.ts";

/** State goes by a job's name, and the name by its file's. A renamed job would thus send every row again. */
export function guardAgainstRenaming(job: Job, store: Store): void {
  const { plan, options, source, sinks } = job;
  if (!source || !job.appends || options.local || !sourceType(source).replayable) return;
  const root = stateRoot(plan, options.state);
  const tables = job.tables.filter(({ replaces }) => !replaces);
  const reads = tables.map(({ relation, where }) =>
    versioned([plan.source && { ...plan.source.options, ...relation }, meaningOf(where)]),
  );
  const own = { name: plan.name, spec: relative(root, plan.file), reads: reads.join(" ") };
  const spellings = [...reads, ...tables.map(({ where }) => readsInFormat1(plan.source, where))];
  const places = sinks.filter((sink) => sink.options.type !== "stdout" && !sink.table.replaces);
  const isFirstRun = targets.in(store).size === 0 && options.from === undefined;
  for (const state of isFirstRun ? stoppedJobsIn(dirname(store.folder)) : []) {
    const other = identities.in(state).get("job");
    if (!other || !other.reads.split(" ").some((read) => spellings.includes(read)) || !totals.in(state).has("job"))
      continue;
    const hasLostItsSpec = other.spec === own.spec || !existsSync(resolve(root, other.spec));
    const sharesTarget = [...targets.in(state).values()].some((each) => places.some((sink) => leadsTo(sink, each)));
    if (!hasLostItsSpec || !sharesTarget) continue;
    throw new UserError(
      `the job ${other.name} has already sent rows from this source to this target. If this is that job, give it ` +
        `\`name: ${other.name}\` to go on from there. If not, run once with \`--from beginning\` or \`--from now\``,
      EXIT.checkFailed,
    );
  }
  if (!isDeepStrictEqual(own, identities.in(store).get("job"))) store.note([identities.set("job", own)]);
}

function stoppedJobsIn(parent: string): State[] {
  return readdirSync(parent).flatMap((name) => {
    try {
      return (!isRunning(join(parent, name)) && State.read(join(parent, name))) || [];
    } catch {
      // Another job's unreadable state is no reason to stop this one.
      return [];
    }
  });
}
