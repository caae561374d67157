description: Saved posts, flattened into one BigQuery table with a partition for each day
source:
  type: file
  path: data/tweets.jsonl
  format: twitter

field_integer: [id, retweet_count, favorite_count, user_followers_count]
field_timestamp: created_at
field_string: [text, lang, user_screen_name]
field_boolean: user_geo_enabled
fields:
  latitude: { type: float, from: "geo.coordinates[0]" }
  longitude: { type: float, from: "geo.coordinates[1]" }
  hashtags: { type: string, repeated: true, from: "entities.hashtags[*].text", transform: lower }

sinks:
  - type: bigquery
    project: $<env.GOOGLE_CLOUD_PROJECT>
    dataset: social
    table: tweets
    partition: { field: created_at, by: day }
    cluster: user_screen_name

tests:
  - name: an id keeps all its digits, and a notice is no row
    input: |
      {"id": 1929000000000000001, "created_at": "Sun Jun 01 09:30:00 +0000 2025", "text": "#Baking", "user": {"screen_name": "example"}, "entities": {"hashtags": [{"text": "Baking"}]}}
      {"delete": {"status": {"id": 1928999999999999999}}}
    expect:
      rows:
        - { id: 1929000000000000001, created_at: 2025-06-01T09:30:00Z, user_screen_name: example, hashtags: [baking] }
      filtered: 1
