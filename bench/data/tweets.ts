import type { Random } from "../../test/support/random.ts";
import { repeat, sentence, shuffledTime, word } from "./text.ts";

export const TWEET_FIELDS = {
  id: "integer",
  retweet_count: "integer",
  favorite_count: "integer",
  user_utc_offset: "integer",
  user_listed_count: "integer",
  user_followers_count: "integer",
  user_friends_count: "integer",
  id_str: "string",
  geo_coordinates_0: "string",
  geo_coordinates_1: "string",
  text: "string",
  user_screen_name: "string",
  user_time_zone: "string",
  user_profile_image_url: "string",
  created_at: "string",
  user_created_at: "string",
  user_geo_enabled: "boolean",
};

function makeUser(random: Random): string {
  const { below, pick } = random;
  const id = below(2 ** 31);
  const flag = (): boolean => below(2) === 0;
  const colour = (): string => (0x100000 + below(0xefffff)).toString(16);
  const image = `pbs.example.com/profile_images/${below(1e9)}/${word(random)}_normal.jpeg`;
  const theme = `abs.example.com/images/themes/theme${below(20)}/bg.png`;
  return JSON.stringify({
    ...{ id, id_str: String(id), name: sentence(random, 2), screen_name: word(random) + below(999) },
    ...{ location: sentence(random, 2), description: sentence(random, below(40)), url: null },
    ...{ entities: { description: { urls: [] } }, protected: false, followers_count: below(10 ** below(7)) },
    ...{ friends_count: below(5000), listed_count: below(100), created_at: shuffledTime(random).tweet },
    ...{ favourites_count: below(1e4), utc_offset: pick([null, 32400, -18000]), time_zone: pick([null, "Tokyo"]) },
    ...{ geo_enabled: flag(), verified: false, statuses_count: below(1e5), lang: pick(["ja", "en"]) },
    ...{ contributors_enabled: false, is_translator: false, is_translation_enabled: false },
    ...{ profile_background_color: colour(), profile_background_image_url: `http://${theme}` },
    ...{ profile_background_image_url_https: `https://${theme}`, profile_background_tile: flag() },
    ...{ profile_image_url: `http://${image}`, profile_image_url_https: `https://${image}` },
    ...{ profile_banner_url: `https://pbs.example.com/profile_banners/${id}/${below(2e9)}` },
    ...{ profile_link_color: colour(), profile_sidebar_border_color: colour(), profile_sidebar_fill_color: colour() },
    ...{ profile_text_color: colour(), profile_use_background_image: flag(), default_profile: flag() },
    ...{ default_profile_image: false, following: false, follow_request_sent: false, notifications: false },
  });
}

/** Makes posts in the shape of the v1.1 API, about 4 KB each: most hold the post that they repeat. */
export function tweetLines(random: Random): () => string {
  const { below, pick } = random;
  const users = Array.from({ length: 5000 }, () => makeUser(random));
  const indices = (): string => `"indices":[${below(70)},${70 + below(70)}]`;
  const some = (make: () => string): string => `[${repeat(below(3), make, ",")}]`;

  function tweet(repeats: boolean): string {
    const id = `${1e8 + below(8e8)}${1e9 + below(9e9)}`;
    const geo =
      below(20) === 0
        ? `{"type":"Point","coordinates":[${below(89)}.${below(999)}1,${below(179)}.${below(999)}7]}`
        : "null";
    const hashtags = some(() => `{"text":"${word(random)}",${indices()}}`);
    const mentions = some(
      () => `{"screen_name":"${word(random)}","name":"${word(random)}","id":${below(2e9)},${indices()}}`,
    );
    return (
      `{"created_at":"${shuffledTime(random).tweet}","id":${id},"id_str":"${id}",` +
      `"text":${JSON.stringify(sentence(random, 3 + below(25)))},` +
      `"source":"<a href=\\"https://example.com/${word(random)}\\" rel=\\"nofollow\\">${word(random)}</a>","truncated":false,` +
      `"in_reply_to_status_id":null,"in_reply_to_status_id_str":null,"in_reply_to_user_id":null,` +
      `"in_reply_to_user_id_str":null,"in_reply_to_screen_name":null,"user":${pick(users)},"geo":${geo},` +
      `"coordinates":null,"place":null,"contributors":null,${repeats ? `"retweeted_status":${tweet(false)},` : ""}` +
      `"retweet_count":${below(10 ** below(5))},"favorite_count":${below(10 ** below(4))},` +
      `"entities":{"hashtags":${hashtags},"symbols":[],"urls":[],"user_mentions":${mentions}},` +
      `"favorited":false,"retweeted":false,"lang":"${pick(["ja", "en"])}"}`
    );
  }
  return () => tweet(below(10) < 8);
}

/** The same rows by DuckDB's fastest route: its JSON reader, told just the columns that are wanted. */
export function tweetQuery(path: string): string {
  const user = Object.keys(TWEET_FIELDS).filter((name) => name.startsWith("user_"));
  const select = Object.keys(TWEET_FIELDS).map((name) => {
    if (user.includes(name)) return `"user".${name.slice(5)} AS ${name}`;
    return name.startsWith("geo_") ? `geo.coordinates[${Number(name.at(-1)) + 1}] AS ${name}` : name;
  });
  return `SELECT ${select.join(", ")} FROM read_json('${path}', format = 'newline_delimited', columns = {
    id: 'BIGINT', retweet_count: 'BIGINT', favorite_count: 'BIGINT', id_str: 'VARCHAR', text: 'VARCHAR', created_at: 'VARCHAR',
    geo: 'STRUCT(coordinates VARCHAR[])',
    "user": 'STRUCT(utc_offset BIGINT, listed_count BIGINT, followers_count BIGINT, friends_count BIGINT, screen_name VARCHAR,
      time_zone VARCHAR, profile_image_url VARCHAR, created_at VARCHAR, geo_enabled BOOLEAN)'})`;
}
