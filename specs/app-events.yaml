# To try it: curl --data-binary @data/app-events.jsonl http://127.0.0.1:9880/app/web
description: Events that applications post, into a file for each tag and day
source:
  type: http
  match: app.**

fields:
  time: { type: timestamp, required: true }
  event: string
  user_id: integer

sinks:
  - type: file
    path: out/$<source.tag>-$<time.strftime>.jsonl
