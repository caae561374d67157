import { pause } from "../../base/retry.ts";
import { parseDuration } from "../../kernel/units.ts";
import type { SqlSourceSpec } from "../../plan/options.generated.ts";
import type { Source } from "../common/source.ts";
import { layoutOf } from "../common/streams/chunker.ts";
import { PageReader } from "./page.ts";
import { Poller } from "./poller.ts";
import { describe } from "./relation.ts";
import { openSession } from "./session.ts";

export const read: Source<SqlSourceSpec> = async function* (context) {
  const { options, signal } = context;
  const session = await openSession(context);
  const { keepsChunksSmall } = layoutOf({ plan: context.plan, options: {} });
  const resumes = !context.forgetsPosition;
  try {
    const relation = await session.run((connection) => describe(connection, session.dialect, options, resumes));
    const pages = new PageReader(session, relation, options.page_size, keepsChunksSmall);
    const poller = new Poller(context, session, relation, pages);
    if (context.fromNow) yield* poller.skip();
    while (!signal.aborted) {
      yield* poller.poll();
      if (!context.follow) break;
      await pause(parseDuration(options.interval), signal);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    session.close();
  }
};
