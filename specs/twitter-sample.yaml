description: Streams a sample of Japanese posts into a BigQuery table, with nested fields flattened
source:
  type: twitter
  stream: sample
  lang: ja
  bearer_token: $<env.X_BEARER_TOKEN>

field_integer: [id, retweet_count, favorite_count, user_listed_count, user_followers_count, user_friends_count]
field_string: [id_str, text, user_screen_name, user_profile_image_url]
field_timestamp: [created_at, user_created_at]

sinks:
  - type: bigquery
    project: $<env.GOOGLE_CLOUD_PROJECT>
    dataset: twitter
    table: sample
    partition: { field: created_at }
    cluster: user_screen_name
