import { quote } from "../../base/wording.ts";
import type { Site } from "../../spec/site.ts";

interface Dependent {
  readonly name: string;
  readonly uses: readonly string[];
  readonly site: Site;
  /** Where it names each of them, if that is known. */
  readonly sites?: ReadonlyMap<string, Site>;
}

/**
 * Reports each circle of things that use one another, once, and gives each thing after those that it uses. It keeps its
 * own stack, as a chain may be long.
 */
export function checkCycles<Item extends Dependent>(all: readonly Item[], what: "column" | "measure"): Item[] {
  const ordered = all.filter(({ uses }) => uses.length === 0);
  const unvisited = new Map(all.filter(({ uses }) => uses.length > 0).map((item) => [item.name, item]));
  const trail: { item: Item; next: number }[] = [];
  const onTrail = new Set<string>();
  const enter = (item: Item): void => {
    unvisited.delete(item.name);
    onTrail.add(item.name);
    trail.push({ item, next: 0 });
  };
  for (const start of unvisited.values()) {
    enter(start);
    for (let top; (top = trail.at(-1));) {
      const { name, uses, site, sites } = top.item;
      const used = uses.at(top.next++);
      const further = used === undefined ? undefined : unvisited.get(used);
      if (further) enter(further);
      else if (used === undefined) {
        onTrail.delete(name);
        ordered.push(top.item);
        trail.pop();
      } else if (onTrail.has(used)) {
        const through = used === name ? "" : `, through ${quote(used)}`;
        (sites?.get(used) ?? site).report(
          "circular-reference",
          `the ${what} ${quote(name)} depends on itself${through}`,
          sites && used === name ? "one member cannot use another: compute it in a top-level column" : undefined,
        );
      }
    }
  }
  return ordered;
}
