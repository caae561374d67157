import type { TwitterSourceSpec } from "../../../compiler/spec/types.generated.ts";
import { EXIT, UserError } from "../../../kernel/errors.ts";
import type { Api } from "./api.ts";
import { reasonOf, type Problem } from "./faults.ts";

const PATH = "tweets/search/stream/rules";

export interface Rule {
  id: string;
  value: string;
  tag?: string;
}

/** X charges for each post, so it should leave out other languages itself. */
export function inLanguage(query: string, lang: string | undefined): string {
  return lang === undefined ? query : `(${query}) lang:${lang}`;
}

/** A job's rules for the filtered stream. Every user of an app shares one list, so only those with its tag are touched. */
export class Rules {
  private readonly tag: string;
  private readonly wanted: ReadonlySet<string>;
  /** Whether each rule met so far belongs to someone else. */
  private readonly foreign = new Map<string, boolean>();

  constructor(job: string, { rules = [], lang }: TwitterSourceSpec) {
    this.tag = `rowcast:${job}`;
    this.wanted = new Set([rules].flat().map((rule) => inLanguage(rule, lang)));
  }

  /** X refuses a second rule of the same text, so someone else's is shared. */
  async install(api: Api): Promise<void> {
    const present = await this.list(api);
    const add = [...this.wanted]
      .filter((value) => !present.some((rule) => rule.value === value))
      .map((value) => ({ value, tag: this.tag }));
    const stale = present.filter((rule) => rule.tag === this.tag && !this.wanted.has(rule.value));
    if (stale.length > 0) await change(api, { delete: { ids: stale.map((rule) => rule.id) } });
    if (add.length > 0) for (const rule of await change(api, { add })) this.foreign.set(rule.id, false);
  }

  /** Whether a post came only for the rules of others. */
  async areForeign(api: Api, matched: readonly Pick<Rule, "id">[]): Promise<boolean> {
    const unknown = matched.filter(({ id }) => !this.foreign.has(id));
    if (unknown.length > 0) await this.list(api);
    // A rule that is gone already may have been ours.
    for (const { id } of unknown) if (!this.foreign.has(id)) this.foreign.set(id, false);
    return matched.length > 0 && matched.every(({ id }) => this.foreign.get(id));
  }

  private async list(api: Api): Promise<Rule[]> {
    const rules: Rule[] = [];
    let token: string | undefined;
    do {
      const page = await api.get<{ data?: Rule[]; meta?: { next_token?: string } }>(PATH, { pagination_token: token });
      rules.push(...(page.data ?? []));
      token = page.meta?.next_token;
    } while (token);
    for (const { id, value } of rules) this.foreign.set(id, !this.wanted.has(value));
    return rules;
  }
}

async function change(api: Api, body: Record<string, unknown>): Promise<Rule[]> {
  const reply = await api.post<{ data?: Rule[]; errors?: (Problem & { value?: string })[] }>(PATH, body);
  const refusals = (reply.errors ?? []).filter((error) => error.title !== "DuplicateRule");
  if (refusals.length === 0) return reply.data ?? [];
  const lines = refusals.map((error) => `${error.value ?? "a rule"}: ${reasonOf(error).join("; ")}`);
  throw new UserError(`X refused \`rules\`:\n  ${lines.join("\n  ")}`, EXIT.checkFailed);
}
