description: Japanese posts about cats, from the filtered stream into a file for each day
timezone: Asia/Tokyo
source:
  type: twitter
  stream: filter
  rules: ["猫 -is:retweet", "#ねこ"]
  lang: ja
  bearer_token: $<env.X_BEARER_TOKEN>

fields:
  id: integer
  created_at: timestamp
  text: string
  user_screen_name: string
  hashtags: { type: string, repeated: true, from: "entities.hashtags[*].text" }

sinks:
  - type: file
    path: out/cats-$<created_at.strftime>.jsonl

tests:
  - name: a v2 message is read by the v1.1 names
    input: |
      {"data": {"id": "1800000000000000001", "created_at": "2024-06-10T03:00:00.000Z", "text": "猫が寝ている #ねこ", "author_id": "7", "entities": {"hashtags": [{"start": 7, "end": 10, "tag": "ねこ"}]}}, "includes": {"users": [{"id": "7", "username": "example_cat"}]}}
    expect:
      - id: 1800000000000000001
        created_at: "2024-06-10T03:00:00Z"
        text: "猫が寝ている #ねこ"
        user_screen_name: example_cat
        hashtags: [ねこ]
