description: An access log into a compressed CSV file for each day, with failed requests on stdout
source:
  type: file
  path: data/access.log
  format: apache

field_timestamp: time
field_string: [method, path]
field_integer: [code, size]

sinks:
  - type: file
    path: out/requests-$<time.strftime('%Y-%m-%d')>.csv.gz
  - type: stdout
    format: tsv
    where: { code: { gte: 500 } }
