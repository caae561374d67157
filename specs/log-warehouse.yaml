description: An access log into an embedded database to query, and into Parquet files for each month
source:
  type: file
  path: data/access.log
  format: apache

field_timestamp: time
field_string: [host, method, path]
field_integer: [code, size]

sinks:
  - type: duckdb
    database: out/logs.duckdb
    table: requests
  - type: file
    path: out/requests/$<time.strftime('%Y-%m')>/rows.parquet

tests:
  - name: a row goes to the table and to its month's folder
    input: |
      192.0.2.1 - - [01/Jun/2025:08:00:00 +0900] "GET / HTTP/1.1" 200 512 "-" "curl/8.5.0"
    expect:
      destinations: [requests, out/requests/2025-05/rows.parquet]
