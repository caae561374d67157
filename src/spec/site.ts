import type { Code } from "./diagnostics/codes.ts";
import { type Finding, isError, MAX_FINDINGS, tooMany } from "./diagnostics/diagnostic.ts";
import type { Place } from "./diagnostics/spec-file.ts";
import { placeIn } from "./yaml/offsets.ts";
import { entriesOf, itemsOf, type Node } from "./yaml/parse.ts";

export class TooManyMistakes extends Error {}

/** What is known about one job's mistakes. */
export interface Ledger {
  readonly findings: Finding[];
  /** Values that failed validation. The checker sees a spec without them. */
  readonly faulty: Set<Node>;
  /** Maps that lost a key in that way, or lack a required one. */
  readonly damaged: Set<Node>;
  /** Text whose placeholders will be filled in. */
  readonly filled: Set<Node | undefined>;
}

/** A place in a job's YAML, whether or not anything is written there. Mistakes are reported through it. */
export class Site {
  readonly ledger: Ledger;
  readonly node: Node | undefined;
  private readonly parent: Site | undefined;
  /** Finds the part of the node that is meant. It runs only for a mistake, as it may search a long text. */
  private readonly narrow: (() => Place | undefined) | undefined;

  constructor(ledger: Ledger, node: Node | undefined, parent?: Site, narrow?: () => Place | undefined) {
    this.ledger = ledger;
    this.node = node;
    this.parent = parent;
    this.narrow = narrow;
  }

  /** Where a list may be written as its only item, index 0 is that item. */
  at(...path: readonly (string | number)[]): Site {
    return path.reduce(stepInto, this);
  }

  /** The key that this value stands under. */
  get key(): Site {
    return new Site(this.ledger, this.node, this.parent, () => this.node?.key);
  }

  /** A range of this text value. */
  within(start: number, end: number): Site {
    return new Site(this.ledger, this.node, this.parent, () => this.node && placeIn(this.node, start, end));
  }

  /** Whether a mistake that is reported already may explain what is, or is not, found here. */
  get excused(): boolean {
    const { node, parent, ledger } = this;
    if (node) return ledger.faulty.has(node);
    return !!parent && (parent.excused || (!!parent.node && ledger.damaged.has(parent.node)));
  }

  get place(): Place {
    const { node, parent } = this;
    const narrowed = this.narrow?.();
    if (narrowed) return narrowed;
    if (node) return node.text === undefined || node.start === node.end ? (node.key ?? node) : node;
    // Only the root has no parent, and it always has a node.
    return (parent as Site).place;
  }

  /** Keeps this value out of the lines that diagnostics show. */
  hide(): void {
    this.node?.file.secrets.push(this.narrow?.() ?? this.node);
  }

  report(code: Code, message: string, help?: string): undefined {
    if (this.excused) return;
    const { findings } = this.ledger;
    if (findings.length >= MAX_FINDINGS && isError({ code })) {
      findings.push(tooMany(this.place));
      throw new TooManyMistakes();
    }
    findings.push({ code, place: this.place, message, help });
  }
}

function stepInto(site: Site, step: string | number): Site {
  if (typeof step === "string") return new Site(site.ledger, entriesOf(site.node)?.get(step), site);
  const items = itemsOf(site.node);
  return items ? new Site(site.ledger, items[step], site) : site;
}

/** An option that may be one item or a list, as a list. */
export function listOf<Item>(value: Item | readonly Item[] | undefined): readonly Item[] {
  return value === undefined ? [] : Array.isArray(value) ? (value as readonly Item[]) : [value as Item];
}

const NAME = /[^,\s](?:[^,]*[^,\s])?/g;

/** Names given as a list or with commas between them, each with its own site. */
export function namesAt(value: string | readonly string[] | undefined, site: Site): { name: string; site: Site }[] {
  const names: { name: string; site: Site }[] = [];
  listOf(value).forEach((text, index) => {
    const item = site.at(index);
    for (let match; (match = NAME.exec(text));)
      names.push({ name: match[0], site: item.within(match.index, NAME.lastIndex) });
  });
  return names;
}

/** Reports each of these options that is given, since it means nothing here. */
export function forbid<Options extends object>(
  options: Options,
  site: Site,
  keys: readonly (keyof Options & string)[],
  reason: string,
): void {
  for (const key of keys) {
    if (options[key] !== undefined) site.at(key).key.report("conflicting-options", `"${key}" ${reason}`);
  }
}
