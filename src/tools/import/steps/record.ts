import { quote } from "../../../base/wording.ts";
import { evaluate, expand } from "../fluentd/ruby.ts";
import { parseJson, type Section } from "../fluentd/section.ts";
import { askFor, type Fields, NO_FIELDS, type Stream, valueAt, without, withValues } from "../fluentd/stream.ts";
import { retagged } from "../fluentd/tags.ts";
import { holesIn, NULL, soleHole, type Text } from "../fluentd/text.ts";

const OWN_SETTINGS =
  /^(@.*|type|log_level|tag|output_tag|(remove|keep)_keys|renew_(record|time_key)|enable_ruby|auto_typecast)$/;

/** Fills in the placeholders of a setting. */
type Fill = (text: Text, section: Section, key: string) => Text;

/** `record_transformer` and `record_reformer`. The latter also takes fields among its own settings, and a tag. */
export function transformRecord(stream: Stream, section: Section): Stream {
  const isReformer = section.name !== "filter";
  const timeKey = section.fieldName("renew_time_key");
  const runsRuby = section.flag("enable_ruby") ?? isReformer;
  const keepsType = section.flag("auto_typecast") ?? !isReformer;
  // The event's time must stay a field, even with a `to_i`.
  const fill: Fill = (text, holder, key) =>
    runsRuby && key !== timeKey ? evaluate(text, stream, holder, key, keepsType) : expand(text, stream, holder, key);
  const classic = isReformer ? [...section.settings.keys()].filter((key) => !OWN_SETTINGS.test(key)) : [];
  const values = new Map([
    ...classic.map((key) => entryOf(section, key, fill)),
    ...section.all("record").flatMap((record) => [...record.settings.keys()].map((key) => entryOf(record, key, fill))),
  ]);
  const kept = keptOf(stream, section, "keep_keys");
  const base = section.flag("renew_record") ? kept : stream.fields;
  const removed = removedKeys(section);
  const fields = withValues(base, values);
  const tag = isReformer ? fill(section.needed("tag", "output_tag"), section, "tag") : stream.tag;
  const time = soleHole((timeKey && valueAt(fields, [timeKey])) || "");
  if (timeKey && time?.kind !== "field")
    section.report("error", "the time can come only from a field as it is", "renew_time_key");
  return {
    ...stream,
    tag,
    fields: without(fields, removed),
    zones: zonesAfter(stream, section, [tag, ...values.values()]),
    ...(time?.kind === "field" && {
      clock: { ...time, type: "timestamp", format: "epoch" },
      clockNote: undefined,
      clockZone: undefined,
    }),
  };
}

/** `record_modifier`, whose settings are always Ruby, and each of which sees what those before it have set. */
export function modifyRecord(events: Stream, section: Section): Stream {
  let stream = events;
  // Here the time is a count of seconds.
  const fill: Fill = (text, holder, key) =>
    evaluate(text.replaceAll("${time}", "${time.to_i}"), stream, holder, key, true);
  const written = section.name === "filter" ? undefined : section.needed("tag");
  const tag = written === undefined ? stream.tag : fill(written, section, "tag");
  const texts = [tag];
  for (const record of section.all("record")) {
    for (const key of record.settings.keys()) {
      const entry = entryOf(record, key, fill);
      stream = { ...stream, fields: withValues(stream.fields, new Map([entry])) };
      texts.push(entry[1]);
    }
  }
  const kept = section.settings.has("whitelist_keys") ? keptOf(stream, section, "whitelist_keys") : stream.fields;
  return { ...stream, tag, fields: without(kept, removedKeys(section)), zones: zonesAfter(stream, section, texts) };
}

function keptOf({ fields }: Stream, section: Section, key: string): Fields {
  const kept = (section.list(key) ?? []).map((name) => [name, askFor(fields, [name], section, key)] as const);
  return { ...NO_FIELDS, known: new Map(kept), change: "reduced" };
}

function removedKeys(section: Section): Text[] {
  const removed = section.list("remove_keys") ?? [];
  if (removed.some((key) => key.startsWith("$"))) {
    section.report("error", "a nested key cannot be removed: leave it out of the columns", "remove_keys");
  }
  return removed;
}

function zonesAfter({ zones }: Stream, section: Section, written: readonly Text[]): Stream["zones"] {
  const writesTime = written.flatMap(holesIn).some((what) => what.kind === "time" && what.pattern !== "%s");
  return writesTime ? [...zones, { section }] : zones;
}

function entryOf(section: Section, key: string, fill: Fill): [string, Text] {
  const written = section.text(key) ?? "";
  if (key.includes("${") || (/^[[{]/.test(written) && parseJson(written) !== undefined)) {
    section.report("error", `${quote(key)} builds a key or a JSON value, which has no equivalent`, key);
    return [key, NULL];
  }
  return [key, fill(written, section, key)];
}

export function flatten(stream: Stream, section: Section): Stream {
  const separator = section.fieldName("separator") || ".";
  section.flag("flatten_array");
  if ((stream.fields.separator ?? separator) !== separator) {
    section.report("error", 'a job has one separator: give the other names a "from"', "separator");
  }
  const fields = { ...stream.fields, separator, change: stream.fields.change ?? "extended" };
  return {
    ...stream,
    fields,
    tag: section.name === "filter" ? stream.tag : (section.text("tag") ?? retagged(stream.tag, section)),
  };
}
