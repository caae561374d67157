description: An access log into a BigQuery table for each month
timezone: Asia/Tokyo
source:
  type: file
  path: data/access.log
  format: apache

fields:
  time: { type: timestamp, required: true, description: When the request came }
  client: { type: string, from: host }
field_string: [method, path, referer, agent]
field_integer: [code, size]

sinks:
  - type: bigquery
    project: $<env.GOOGLE_CLOUD_PROJECT>
    dataset: logs
    table: access_log_$<time.strftime('%Y%m')>
    cluster: [code, path]

tests:
  - name: the month turns at midnight in Tokyo
    input: |
      192.0.2.1 - - [31/May/2025:14:59:59 +0000] "GET / HTTP/1.1" 200 512 "-" "curl/8.5.0"
      192.0.2.1 - - [31/May/2025:15:00:00 +0000] "GET / HTTP/1.1" 304 - "-" "curl/8.5.0"
    expect:
      rows:
        - { time: 2025-05-31T14:59:59Z, client: 192.0.2.1, code: 200, size: 512 }
        - { time: 2025-05-31T15:00:00Z, code: 304, size: null }
      destinations: { access_log_202505: 1, access_log_202506: 1 }

  - name: a date that does not exist is rejected
    input: |
      192.0.2.1 - - [31/Jun/2025:10:00:00 +0900] "GET / HTTP/1.1" 200 512 "-" "curl/8.5.0"
    expect:
      rejects: [{ column: time }]
