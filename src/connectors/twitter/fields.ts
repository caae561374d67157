// What a job must ask X for. X bills for each user and post that an expansion adds, so no more is asked for than is read.
import { readsOf, stepsOf } from "../../plan/expressions/expr.ts";
import type { TwitterSourceSpec } from "../../plan/options.generated.ts";
import type { Column, Plan } from "../../plan/plan.ts";
import type { Query } from "./api.ts";

/** A parameter and one of its values, such as `expansions=author_id`. */
export type Need = `${string}=${string}`;

/** Each field, and the other names that the `twitter` format fills from it. */
const FIELDS = {
  tweet: {
    author_id: [],
    conversation_id: [],
    created_at: [],
    entities: [],
    geo: ["coordinates"],
    in_reply_to_user_id: [],
    lang: [],
    note_tweet: ["note_post", "text", "full_text"],
    possibly_sensitive: [],
    public_metrics: ["retweet_count", "favorite_count", "reply_count", "quote_count"],
    referenced_tweets: ["referenced_posts", "is_quote_status", "in_reply_to_status_id"],
  },
  user: {
    created_at: [],
    description: [],
    location: [],
    profile_image_url: [],
    protected: [],
    public_metrics: ["followers_count", "friends_count", "listed_count", "favourites_count", "statuses_count"],
    url: [],
    verified: [],
  },
  place: { country: [], country_code: [], geo: [], name: [], place_type: [] },
} satisfies Record<string, Record<string, string[]>>;

// Below, a name is a path flattened with "_". The empty name stands for the whole of an object.

/** What is left of a name that lies at or under one of the keys. */
function below(name: string, ...keys: string[]): string | undefined {
  if (name === "") return "";
  const key = keys.find((key) => name === key || name.startsWith(`${key}_`));
  return key && name.slice(key.length + 1);
}

function fields(kind: keyof typeof FIELDS, name: string): Need[] {
  return Object.entries<string[]>(FIELDS[kind])
    .filter(([field, others]) => below(name, field, ...others) !== undefined)
    .map(([field]): Need => `${kind}.fields=${field}`);
}

const REFERENCES: Need = "tweet.fields=referenced_tweets";
const REFERENCED_POSTS: Need[] = [REFERENCES, "expansions=referenced_tweets.id"];

function author(name: string, expansion: string): Need[] {
  const rest = name === "author_id" ? undefined : below(name, "user", "author");
  return rest === undefined ? [] : ["tweet.fields=author_id", `expansions=${expansion}`, ...fields("user", rest)];
}

function place(name: string): Need[] {
  const rest = below(name, "place");
  return rest === undefined ? [] : ["tweet.fields=geo", "expansions=geo.place_id", ...fields("place", rest)];
}

function referenced(name: string): Need[] {
  const rest = below(name, "retweeted_status", "quoted_status");
  if (rest === undefined) return [];
  if (rest === "id" || rest === "id_str") return [REFERENCES];
  return [...REFERENCED_POSTS, ...fields("tweet", rest), ...author(rest, "referenced_tweets.id.author_id")];
}

function ofPost(name: string): Need[] {
  return [...fields("tweet", name), ...author(name, "author_id"), ...place(name), ...referenced(name)];
}

function ofMessage(name: string, mayBeRetweet: boolean): Need[] {
  if (name === "in_reply_to_screen_name") return ["tweet.fields=in_reply_to_user_id", "expansions=in_reply_to_user_id"];
  // Only the original has the whole text of a retweet.
  if (mayBeRetweet && (name === "text" || name === "full_text")) return [...ofPost(name), ...REFERENCED_POSTS];
  const [own, included] = [below(name, "data"), below(name, "includes")];
  if (own !== undefined) return fields("tweet", own);
  if (included === undefined) return ofPost(name);
  // The author is the first of the users.
  const alias = included.replace(/^users_0(?=_|$)/, "user").replace(/^places(_\d+)?(?=_|$)/, "place");
  return ofPost(alias === included ? "" : alias);
}

function namesOf({ expr, fields = [] }: Column, separator: string): string[] {
  const own = readsOf(expr)
    .filter(({ ofElement }) => !ofElement)
    .map((read) => (read.kind === "field" ? read.name.replaceAll(separator, "_") : stepsOf(read).join("_")));
  const inner = fields.flatMap((field) => namesOf(field, separator));
  return inner.length === 0 ? own : own.flatMap((outer) => inner.map((name) => `${outer}_${name}`));
}

/** Whether `-is:retweet` holds for the whole of a rule or query, and not only in a phrase, a group or an alternative. */
export function excludesRetweets(rule: string): boolean {
  let depth = 0;
  const terms = (rule.match(/"(?:[^"\\]|\\.)*"|[()]|[^\s()"]+/g) ?? []).filter((term) => {
    depth += term === "(" ? 1 : term === ")" ? -1 : 0;
    return depth === 0;
  });
  return terms.includes("-is:retweet") && !terms.includes("OR");
}

/** `where`, templates and aggregates read only columns, so the columns say it all, unless a sink keeps whole messages. */
export function needsOf({ tables, parse, separator, sinks }: Plan, options: TwitterSourceSpec): Need[] {
  if (sinks.some(({ encoding }) => encoding === "raw")) return ofPost("");
  const mayBeRetweet = ![options.rules ?? options.query ?? ""].flat().every(excludesRetweets);
  const names = [
    ...tables.flatMap(({ columns }) => columns.flatMap((column) => namesOf(column, separator))),
    ...tables.flatMap(({ unnest }) => (unnest ? stepsOf({ kind: "path", type: "raw", path: unnest }).join("_") : [])),
    ...parse.map(({ field }) => field.replaceAll(".", "_")),
    ...(options.lang === undefined ? [] : ["lang"]),
  ];
  return names.flatMap((name) => ofMessage(name, mayBeRetweet));
}

export function queryFor(needs: readonly Need[]): Query {
  const query: Record<string, string> = {};
  for (const need of new Set(needs.toSorted())) {
    const [parameter, value] = need.split("=");
    query[parameter] = parameter in query ? `${query[parameter]},${value}` : value;
  }
  return query;
}
