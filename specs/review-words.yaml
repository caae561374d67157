description: The words that reviews use most, in any language
source:
  type: file
  path: data/reviews.txt
  format: text

field_string: line

aggregate:
  explode:
    field: line
    as: word
    by: words
    normalize: [nfkc, lower]
    stopwords: [a, and, the, is, it, was, le, est, et, der, ist, und]
  group_by: [word]
  measures:
    count: count
  having: { count: { gte: 2 } }
  order_by: [count desc]

sinks:
  - type: stdout
    format: tsv
