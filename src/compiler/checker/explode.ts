import { quote } from "../../base/wording.ts";
import { type Setting } from "../../kernel/settings/settings.ts";
import type { Field } from "../../kernel/types.ts";
import { PARTS_OF_SPEECH, wordFault } from "../../kernel/words/parts-of-speech.ts";
import { element } from "../../plan/expressions/expr.ts";
import type { ExplodeSpec } from "../../plan/options.generated.ts";
import type { Explode } from "../../plan/plan.ts";
import { nearest } from "../../spec/diagnostics/near.ts";
import { describeType, findColumn, hasType, type Scope } from "../../spec/scope.ts";
import { forbid, listOf, type Site } from "../../spec/site.ts";
import { checkNames } from "./column-names.ts";
import { readText, settingAt } from "./settings.ts";
import { readTransforms } from "./transforms.ts";

/** Also gives the column that holds a piece. */
export function readExplode(spec: ExplodeSpec, site: Site, scope: Scope): { explode: Explode<Setting>; piece: Field } {
  const field = findColumn(scope, spec.field, site.at("field"), '"explode" names');
  const as = spec.as ?? spec.field;
  if (as !== spec.field) checkNewName(as, site.at("as"), scope);
  if (field && spec.by !== undefined) hasType(field, site.at("field"), '"by"', ["string"]);
  else if (field && field.mode !== "repeated") {
    const message = `${quote(field.name)} is not repeated, so "explode" needs "by"`;
    site.at("by").report("missing-key", message, "choose from whitespace, words, japanese, {delimiter: X}");
  } else if (field?.type === "record") {
    const message = `"explode" cannot use ${quote(field.name)}, which is ${describeType(field)}`;
    site
      .at("field")
      .report("type-mismatch", message, 'declare a repeated column of one of its fields, with "[*]" in "from"');
  }
  const type = spec.by === undefined && field && field.type !== "record" ? field.type : "string";
  if (type !== "string")
    forbid(spec, site, ["stopwords", "normalize"], `is for text, but the pieces have the type ${type}`);
  if (spec.by !== "japanese" && !site.at("by").excused)
    forbid(spec, site, ["pos", "form", "words"], 'is only for "by: japanese"');

  const normalize = readTransforms(element(type), spec.normalize, site.at("normalize"));
  const stopwords = (spec.stopwords ?? []).map((word, index) => readText(word, site.at("stopwords", index)));
  return {
    explode: { field: spec.field, as, by: readSplitter(spec, site), stopwords, normalize },
    piece: { name: as, type, mode: "nullable" },
  };
}

function checkNewName(name: string, site: Site, scope: Scope): void {
  checkNames([{ name, nameSite: site }]);
  if ([...scope.columns.keys()].some((taken) => taken.toLowerCase() === name.toLowerCase())) {
    site.report("duplicate-column", `${quote(name)} is a column already, so it cannot also hold the pieces`);
  }
}

function readSplitter({ by, pos, form = "surface", words = [] }: ExplodeSpec, site: Site): Explode<Setting>["by"] {
  if (typeof by === "object")
    return { kind: "delimiter", delimiter: readText(by.delimiter, site.at("by", "delimiter")) };
  if (by !== "japanese") return { kind: by ?? "elements" };
  return {
    kind: by,
    pos: listOf(pos).map((name, index) => readPartOfSpeech(name, site.at("pos", index))),
    form,
    words: words.map((entry, index) => {
      const { word, pos = "proper_noun" } = typeof entry === "string" ? { word: entry } : entry;
      const here = site.at("words", index);
      return {
        word: readWord(word, typeof entry === "string" ? here : here.at("word")),
        pos: readPartOfSpeech(pos, here.at("pos")),
      };
    }),
  };
}

function readWord(word: string, site: Site): string | Setting {
  const setting = settingAt("word", word, site);
  const fault = !setting && wordFault(word);
  if (fault) site.report("invalid-value", `${quote(word)} cannot be a word: ${fault}`);
  return setting ?? word;
}

function readPartOfSpeech(name: string, site: Site): string | Setting {
  const setting = settingAt("partOfSpeech", name, site);
  if (setting) return setting;
  if (PARTS_OF_SPEECH.includes(name)) return name;
  const near = nearest(name, PARTS_OF_SPEECH);
  const english = PARTS_OF_SPEECH.filter((it) => /^\w+$/.test(it)).join(", ");
  const help = near ? `did you mean "${near}"?` : `choose from ${english}, or IPADIC's own names`;
  site.report("invalid-value", `${quote(name)} is not a part of speech`, help);
  return name;
}
