import type { Option } from "./option.ts";
import { choice, count, duration, either, group, list, map, oneOrMore, ref, size, text } from "./option.ts";

const explode: Option = {
  title: "ExplodeSpec",
  ...group(
    "Turn each row into one row for each piece of a column.",
    {
      field: text("The text or repeated column to take apart."),
      as: text("The name of the column that holds a piece. Default: the pieces take the place of `field`."),
      by: either(
        "How text divides: at Unicode `whitespace`, into `words` of any language, into `japanese` words, or at a `{delimiter: X}`. Leave it out for a repeated column.",
        choice(["whitespace", "words", "japanese"]),
        group(undefined, { delimiter: text("The text between pieces.") }, ["delimiter"]),
      ),
      pos: oneOrMore(text(), "For `japanese`: the parts of speech to keep, such as `noun`. Default: all."),
      form: choice(
        ["surface", "base"],
        "For `japanese`: a word as it was written (the default), or its dictionary form.",
      ),
      words: list(
        either(
          undefined,
          text(),
          group(undefined, { word: text("The word."), pos: text("Its part of speech. Default: `proper_noun`.") }, [
            "word",
          ]),
        ),
        "For `japanese`: words to add to the dictionary.",
      ),
      stopwords: list(text(), "Pieces to leave out."),
      normalize: oneOrMore(ref("TransformSpec"), "Transforms for each piece, such as `[nfkc, lower]`."),
    },
    ["field"],
  ),
};

const measure: Option = {
  title: "MeasureSpec",
  ...group(undefined, {
    count: either("`true` counts rows. A column counts its values that are not null.", { type: "boolean" }, text()),
    sum: text("The exact sum of a column."),
    min: text("The least value of a column."),
    max: text("The greatest value of a column."),
    avg: text("The mean of a column."),
    count_distinct: text("How many different values a column has, exactly."),
    percentile: text("The exact percentile `p` of a column."),
    p: { type: "number", minimum: 0, maximum: 100, description: "For `percentile`: which one, from 0 to 100." },
    ratio: list(text(), "One measure divided by another.", { minItems: 2, maxItems: 2 }),
    where: ref("WhereSpec", "Measure only the rows that match."),
  }),
};

export const aggregate: Option = {
  ...group("Sum the rows up. The sinks then get the result in place of the rows.", {
    explode,
    group_by: oneOrMore(text(), "The columns whose values make a group. Default: all rows are one group."),
    measures: map(
      either(undefined, choice(["count"]), measure),
      "What to work out for each group: `name: count`, or `name: {FUNCTION: column}`.",
    ),
    window: group(
      "Group by spans of event time too, in the job's zone. Adds the column `window_start`.",
      {
        field: text("The timestamp column that holds the event time."),
        size: duration("The length of a window, such as `1h`."),
        grace: duration("How long a window stays open for late rows.", "5m"),
      },
      ["field", "size"],
    ),
    total: text("Add a first row with this label and the measures over all groups."),
    having: ref("WhereSpec", "Keep only the groups that match."),
    order_by: oneOrMore(
      text(),
      "Columns of the result, each with an optional `asc` or `desc`. Ties go by the group's key.",
    ),
    limit: count("Keep only this many groups.", { minimum: 0 }),
    memory: size("How much memory the groups may take, over all threads, before they spill to disk. Default: 128MB."),
  }),
};
