description: Follows an access log into one BigQuery table for each month, and keeps the raw lines on S3
timezone: Asia/Tokyo
source:
  type: file
  path: data/access.log
  format: apache
  follow: true

field_timestamp: time
field_string: [host, user, method, path, referer, agent]
field_integer: [code, size]
fields:
  http_version: { type: string, from: protocol }
  input_tag: { type: string, value: td.apache_access_log }

sinks:
  - type: bigquery
    project: $<env.GOOGLE_CLOUD_PROJECT>
    dataset: logs
    table: apache_access_log_$<time.strftime('%Y%m')>
  - type: s3
    bucket: log-backup
    format: raw
    prefix: apache_access_log/$<time.strftime('%Y/%Y%m%d/%H')>/

tests:
  - name: the month turns at midnight in Tokyo
    input: |
      192.0.2.1 - - [31/Mar/2024:15:00:00 +0000] "GET / HTTP/1.1" 200 12 "-" "curl/8.0"
    expect:
      destinations: [apache_access_log_202404, apache_access_log/2024/20240401/00/]
