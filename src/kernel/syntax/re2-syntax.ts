/** Translates a pattern in RE2's syntax, which is BigQuery's, into one for JavaScript with the flag `v` alone. */
import { literal, PERL_CLASSES, posixClass, unicodeClass, withAllCases } from "./re2-classes.ts";

const MAX_REPEATS = 1000;
const MAX_NESTING = 1000;
const MAX_SOURCE_LENGTH = 1 << 20;
export const PATTERN_TOO_LARGE = "it is too large";

export interface Translation {
  readonly source: string;
  readonly groups: number;
  /** The groups that a round of a repetition can pass by. RE2 keeps what an earlier round found, and JavaScript cannot. */
  readonly forgetful: ReadonlySet<number>;
}

/** A part of the translation, and what a repetition of it must know. */
interface Piece {
  readonly source: string;
  /** Whether a quantifier may follow it as it is. */
  readonly isAtom: boolean;
  readonly mayBeEmpty: boolean;
  /** The greatest product of counts that lie inside each other. */
  readonly repeats: number;
  /** The groups in it that a match of it may leave unset. */
  readonly optional: readonly number[];
}

const atom = (source: string): Piece => ({ source, isAtom: true, mayBeEmpty: false, repeats: 1, optional: [] });
const assertion = (source: string): Piece => ({ ...atom(source), isAtom: false, mayBeEmpty: true });

const ASSERTIONS: Readonly<Record<string, string>> = { A: "^", z: "$", b: "\\b", B: "\\B" };
const CONTROLS: Readonly<Record<string, number>> = { a: 7, f: 12, n: 10, r: 13, t: 9, v: 11 };

/** Throws a `SyntaxError` whose message does not quote the pattern, which may be data. */
export function translateRe2(pattern: string): Translation {
  return new Translator(pattern).translate();
}

function refuse(reason: string): never {
  throw new SyntaxError(reason);
}

class Translator {
  private at = 0;
  private flags = new Set<string>();
  private groups = 0;
  private readonly forgetful = new Set<number>();
  /** Of the classes so far, which can be far longer than what they are translated from. */
  private size = 0;

  constructor(private readonly pattern: string) {}

  translate(): Translation {
    if (this.pattern.length > MAX_SOURCE_LENGTH / 16) refuse(PATTERN_TOO_LARGE);
    const { source } = this.alternatives(0);
    if (this.at < this.pattern.length) refuse("a ) has no (");
    return { source, groups: this.groups, forgetful: this.forgetful };
  }

  /** `token` is sticky. */
  private take(token: RegExp): RegExpExecArray | null {
    token.lastIndex = this.at;
    const match = token.exec(this.pattern);
    if (match) this.at = token.lastIndex;
    return match;
  }

  private groupsSince(count: number): number[] {
    return Array.from({ length: this.groups - count }, (_, index) => count + index + 1);
  }

  private alternatives(depth: number): Piece {
    const groupsBefore = this.groups;
    const branches = [this.sequence(depth)];
    while (this.take(/\|/y)) branches.push(this.sequence(depth));
    const pieces = branches.flat();
    return {
      source: branches.map((branch) => branch.map(({ source }) => source).join("")).join("|"),
      isAtom: false,
      mayBeEmpty: branches.some((branch) => branch.every(({ mayBeEmpty }) => mayBeEmpty)),
      repeats: pieces.reduce((most, { repeats }) => Math.max(most, repeats), 1),
      optional: branches.length > 1 ? this.groupsSince(groupsBefore) : pieces.flatMap(({ optional }) => optional),
    };
  }

  private sequence(depth: number): Piece[] {
    const pieces: Piece[] = [];
    let [groupsBefore, followsRepetition] = [this.groups, false];
    while (this.at < this.pattern.length && !"|)".includes(this.pattern[this.at])) {
      const quantifier = this.take(/(?:([*+?])|\{(0|[1-9]\d{0,8})(,(0|[1-9]\d{0,8})?)?\})(\?)?/y);
      if (quantifier) {
        if (followsRepetition) refuse("a repetition follows another, and RE2 has no possessive ones");
        const piece = pieces.pop() ?? refuse("a repetition has nothing to repeat");
        pieces.push(this.repetition(piece, quantifier, groupsBefore));
      } else {
        const [count, groups] = [pieces.length, this.groups];
        for (const piece of this.pieces(depth)) pieces.push(piece);
        if (pieces.length > count) groupsBefore = groups;
      }
      followsRepetition = quantifier !== null;
    }
    return pieces;
  }

  private repetition(piece: Piece, [, sign, from, comma, to, mark]: RegExpExecArray, groupsBefore: number): Piece {
    const least = sign ? Number(sign === "+") : Number(from);
    const most = sign === "?" ? 1 : sign || (comma && !to) ? Infinity : Number(to ?? from);
    if (most < least) refuse("a repetition's counts are out of order");
    const repeats = piece.repeats * Math.max(most === Infinity ? least : most, 1);
    if (repeats > MAX_REPEATS) refuse(`it repeats something more than ${MAX_REPEATS} times`);
    if (most > 1) for (const group of piece.optional) this.forgetful.add(group);

    const lazy = Boolean(mark) !== this.flags.has("U") ? "?" : "";
    const body = piece.isAtom ? piece.source : `(?:${piece.source})`;
    const counted = (first: number): string => `${body}{${first},${most === Infinity ? "" : most}}${lazy}`;
    // JavaScript refuses an optional round that matches nothing, where RE2 takes a first one.
    const needsBranch = least === 0 && most > 0 && piece.mayBeEmpty;
    return {
      source: !needsBranch ? counted(least) : lazy ? `(?:|${counted(1)})` : `(?:${counted(1)}|)`,
      isAtom: false,
      mayBeEmpty: least === 0 || piece.mayBeEmpty,
      repeats,
      optional: least === 0 ? this.groupsSince(groupsBefore) : piece.optional,
    };
  }

  /** One piece, but for flags, which make none, and `\Q…\E`, which makes one of each character. */
  private pieces(depth: number): Piece[] {
    if (this.take(/\(/y)) return this.group(depth + 1);
    if (this.take(/\[/y)) return [this.brackets()];
    if (this.take(/\./y)) return [atom(this.flags.has("s") ? "\\p{Any}" : "[^\\n]")];
    if (this.take(/\^/y)) return [assertion(this.flags.has("m") ? "(?<=^|\\n)" : "^")];
    if (this.take(/\$/y)) return [assertion(this.flags.has("m") ? "(?=\\n|$)" : "$")];
    const letter = this.take(/\\([AzbB])/y)?.[1];
    if (letter) return [assertion(ASSERTIONS[letter])];
    const quoted = this.take(/\\Q([^]*?)(?:\\E|$)/y)?.[1];
    if (quoted !== undefined) return Array.from(quoted, (one) => this.single(one.codePointAt(0) as number));
    const members = this.namedClass();
    return [members === undefined ? this.single(this.character()) : atom(`[${members}]`)];
  }

  private group(depth: number): Piece[] {
    if (depth > MAX_NESTING) refuse(`its groups are nested deeper than ${MAX_NESTING} levels`);
    if (this.take(/\?<?[=!]/y)) refuse("RE2 has no look-ahead or look-behind");
    if (this.take(/\?P=/y)) refuse("RE2 has no back-references");
    const outerFlags = this.flags;
    const captures = this.take(/\?P?<[\p{L}\p{Mn}\p{Mc}\p{Nd}\p{Nl}\p{Pc}]+>|(?!\?)/uy) !== null;
    if (captures) this.groups++;
    else {
      const [, on, off = "", ending] =
        this.take(/\?([imsU]*)(?:-([imsU]+))?([:)])/y) ??
        refuse("(? must be followed by a colon, a name as in P<name>, or the flags i, m, s and U");
      this.flags = new Set([...outerFlags, ...on].filter((flag) => !off.includes(flag)));
      if (ending === ")") return [];
    }
    const inner = this.alternatives(depth);
    if (!this.take(/\)/y)) refuse("a ( is not closed");
    this.flags = outerFlags;
    return [{ ...inner, source: `(${captures ? "" : "?:"}${inner.source})`, isAtom: true }];
  }

  private brackets(): Piece {
    const negation = this.take(/\^/y) ? "^" : "";
    let [named, ranges] = ["", ""];
    // A bracket that comes first is a member.
    do {
      if (this.at >= this.pattern.length) refuse("a [ is not closed");
      const members = this.posixClass() ?? this.namedClass();
      if (members === undefined) ranges += this.range();
      else named += members;
    } while (!this.take(/\]/y));
    return atom(`[${negation}${named}${this.inCases(ranges)}]`);
  }

  private range(): string {
    const first = this.character();
    if (!this.take(/-(?=[^\]])/y)) return literal(first);
    const last = this.character();
    return last < first ? refuse("a range of characters is out of order") : `${literal(first)}-${literal(last)}`;
  }

  private posixClass(): string | undefined {
    const match = this.take(/\[:(\^?)([^]*?):\]/y);
    if (!match) return undefined;
    return this.members(posixClass(match[2]) ?? refuse("a class in [: :] is not known"), match[1] === "^");
  }

  private namedClass(): string | undefined {
    const perl = this.take(/\\([dswDSW])/y)?.[1];
    if (perl) return this.members(PERL_CLASSES[perl.toLowerCase()], perl < "a");
    const match = this.take(/\\([pP])(?:\{(\^?)([^}]*)\}|([^]?))/y);
    if (!match) return undefined;
    const [, letter, caret, name, initial] = match;
    const members = unicodeClass(name ?? initial) ?? refuse("\\p must name a general category or a script of Unicode");
    return this.members(members, (letter === "P") !== (caret === "^"));
  }

  private members(members: string, isNegated: boolean): string {
    return isNegated ? `[^${this.inCases(members)}]` : this.inCases(members);
  }

  private inCases(members: string): string {
    const all = this.flags.has("i") ? withAllCases(members) : members;
    if ((this.size += all.length) > MAX_SOURCE_LENGTH) refuse(PATTERN_TOO_LARGE);
    return all;
  }

  private single(point: number): Piece {
    const members = this.inCases(literal(point));
    return atom(members === literal(point) ? members : `[${members}]`);
  }

  private character(): number {
    const plain = this.take(/[^\\]|\\[\0-/:-@[-`{-\x7f]/uy)?.[0];
    if (plain) return plain.codePointAt(plain[0] === "\\" ? 1 : 0) as number;
    const [, control, octal, pair, digits] =
      this.take(/\\(?:([afnrtv])|(0[0-7]{0,2}|[1-7][0-7]{1,2})|x([\da-fA-F]{2})|x\{([\da-fA-F]+)\})/y) ??
      refuse(this.escapeFault());
    const point = control ? CONTROLS[control] : octal ? parseInt(octal, 8) : parseInt(pair ?? digits, 16);
    return point > 0x10ffff ? refuse("\\x names no character") : point;
  }

  private escapeFault(): string {
    const letter = this.pattern.charAt(this.at + 1);
    if (letter === "") return "it ends with a backslash";
    if (/[1-9k]/.test(letter)) return "RE2 has no back-references";
    if (letter === "C") return "\\C could split a character";
    if (letter === "u" || letter === "x") return "a character's number is written as \\xe9 or \\x{20ac}";
    return /\w/.test(letter) ? `\\${letter} has no meaning there in RE2` : "only ASCII may follow a backslash";
  }
}
