description: One read of an access log gives the visitors' requests and a table for a daily dashboard
timezone: Asia/Tokyo
source:
  type: file
  path: data/access.log
  format: apache
  follow: true

lookups:
  teams: { file: data/teams.csv, key: prefix, match: prefix, fields: { team: string } }
  # A MaxMind database needs no key: { file: GeoLite2-City.mmdb, fields: { country: { type: string, from: country.iso_code } } }
  networks: { file: data/networks.csv, key: network, match: cidr, fields: { country: string } }

fields:
  time: timestamp
  code: integer
  page: { expr: url_path(path) }
  search: { expr: "url_param(path, 'q')" }
  referrer: { expr: NET.REG_DOMAIN(referer) }
  network: { expr: ip_mask(host) }
  country: { expr: networks(host).country }
  os: { expr: user_agent(agent).os }
  team: { expr: "IFNULL(teams(page).team, 'other')" }

where: NOT IFNULL(is_bot(agent), FALSE)

tables:
  visits: {}
  visits_by_day:
    aggregate:
      window: { field: time, size: 1d }
      group_by: [team]
      measures:
        hits: count
        errors: { count: true, where: code >= 500 }
        visitors: { count_distinct: network }

sinks:
  - type: bigquery
    project: $<env.GOOGLE_CLOUD_PROJECT>
    dataset: web

tests:
  - name: a visit is enriched and a crawler is left out
    input: &visits |
      192.0.2.26 - - [01/Jun/2025:23:59:00 +0900] "GET /recipes/?q=miso+soup HTTP/1.1" 200 512 "https://www.example.co.uk/a" "Mozilla/5.0 (Linux; Android 14; Pixel 8) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/125.0.0.0 Mobile Safari/537.36"
      192.0.2.99 - - [01/Jun/2025:23:59:30 +0900] "GET /recipes/tofu HTTP/1.1" 503 0 "-" "-"
      198.51.100.9 - - [01/Jun/2025:23:59:40 +0900] "GET /cart HTTP/1.1" 200 64 "-" "Googlebot/2.1 (+http://www.google.com/bot.html)"
      2001:db8::7 - - [02/Jun/2025:00:00:10 +0900] "GET /about HTTP/1.1" 200 64 "-" "-"
    expect:
      table: visits
      filtered: 1
      rows:
        - { page: /recipes/, search: miso soup, referrer: example.co.uk, network: 192.0.2.0, country: JP, os: Android }
        - { page: /recipes/tofu, search: null, referrer: null, os: null, team: kitchen }
        - { page: /about, network: "2001:db8::", country: DE, team: other }
  - name: a day is the job's own, and a network counts once
    input: *visits
    expect:
      table: visits_by_day
      rows:
        - { window_start: "2025-05-31T15:00:00Z", team: kitchen, hits: 2, errors: 1, visitors: 1 }
        - { window_start: "2025-06-01T15:00:00Z", team: other, hits: 1, errors: 0, visitors: 1 }
