description: The nouns that Japanese posts use most
source:
  type: file
  path: data/posts-ja.json

field_string: content

aggregate:
  explode:
    field: content
    as: word
    by: japanese
    pos: [common_noun, proper_noun]
    words: [令和, { word: 朝ごはん, pos: common_noun }]
    normalize: [nfkc]
    stopwords: [人]
  group_by: [word]
  measures:
    count: count
  order_by: [count desc]
  limit: 10

sinks:
  - type: stdout
    format: tsv

tests:
  - name: links, entities and emoji hide no noun and add none
    input: '{"content": "令和の猫😺😺犬 &amp; ﾊﾟﾝとパン https://example.com/a"}'
    expect:
      - { word: パン, count: 2 }
      - { word: 令和, count: 1 }
      - { word: 犬, count: 1 }
      - { word: 猫, count: 1 }
