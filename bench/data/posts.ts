import type { Random } from "../../test/support/random.ts";
import { sentence, shuffledTime, word } from "./text.ts";

export const POST_FIELDS = {
  id: "integer",
  text: "string",
  created_at: "string",
  retweet_count: "integer",
  favorite_count: "integer",
  user_screen_name: "string",
  user_followers_count: "integer",
  user_friends_count: "integer",
};

/** Makes the messages of a v2 stream, as lines that still lack their LF. Half of them quote another post. */
export function postLines(random: Random): (index: number) => string {
  const { below } = random;
  const users = Array.from({ length: 5000 }, (_, index) => ({
    id: String(1e9 + index),
    name: sentence(random, 2),
    username: word(random) + index,
    description: sentence(random, below(40)),
    created_at: shuffledTime(random).iso,
    profile_image_url: `https://pbs.example.com/profile_images/${below(1e9)}/${word(random)}_normal.jpeg`,
    protected: false,
    public_metrics: { followers_count: below(1e6), following_count: below(5000), tweet_count: below(1e5) },
  }));
  const post = (id: string, author: string): object => ({
    id,
    author_id: author,
    conversation_id: id,
    created_at: shuffledTime(random).iso,
    edit_history_tweet_ids: [id],
    entities: { hashtags: Array.from({ length: below(3) }, () => ({ start: 1, end: 9, tag: word(random) })) },
    geo: {},
    lang: "ja",
    public_metrics: { retweet_count: below(1e4), reply_count: below(9), like_count: below(1e3), quote_count: 0 },
    text: sentence(random, 3 + below(25)),
  });
  return (index) => {
    const at = below(users.length - 1);
    const [author, other] = [users[at], users[at + 1]];
    const [id, quoted] = [`18${1e15 + index}1`, `17${1e15 + index}1`];
    const message =
      below(2) === 0
        ? { data: post(id, author.id), includes: { users: [author] } }
        : {
            data: { ...post(id, author.id), referenced_tweets: [{ type: "quoted", id: quoted }] },
            includes: { users: [other, author], tweets: [post(quoted, other.id)] },
          };
    return `${JSON.stringify(message)}\r`;
  };
}

export function postQuery(path: string): string {
  return `SELECT data.id::BIGINT AS id, data.text, data.created_at, data.public_metrics.retweet_count,
      data.public_metrics.like_count AS favorite_count, author.username AS user_screen_name,
      author.public_metrics.followers_count AS user_followers_count, author.public_metrics.following_count AS user_friends_count
    FROM (SELECT data, list_filter(includes.users, lambda u: u.id = data.author_id)[1] AS author
      FROM read_json('${path}', format = 'newline_delimited', columns = {
        data: 'STRUCT(id VARCHAR, text VARCHAR, created_at VARCHAR, author_id VARCHAR, public_metrics STRUCT(retweet_count BIGINT, like_count BIGINT))',
        includes: 'STRUCT(users STRUCT(id VARCHAR, username VARCHAR, public_metrics STRUCT(followers_count BIGINT, following_count BIGINT))[])'}))`;
}
