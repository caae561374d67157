description: What people search for most, with the number of all keywords on top
source:
  type: file
  path: data/searches.csv
  format: csv
  columns: [query, user_id]

fields:
  query: string
  user_id: integer

aggregate:
  explode: { field: query, as: keyword, by: whitespace, normalize: [nfkc, lower] }
  group_by: [keyword]
  measures:
    searches: count
    users: { count_distinct: user_id }
  total: (all)
  order_by: [searches desc]
  limit: 10

sinks:
  - type: stdout
    format: tsv

tests:
  - name: an ideographic space parts keywords, and half-width kana count with full-width
    input: |
      ﾃﾝﾄ　軽量,1
      テント,1
    expect:
      - { keyword: (all), searches: 3, users: 1 }
      - { keyword: テント, searches: 2, users: 1 }
      - { keyword: 軽量, searches: 1, users: 1 }
