import { expect, onTestFinished, test } from "vitest";
import { netHost, netPublicSuffix, netRegDomain } from "../../../src/kernel/api/network.ts";
import { stringOf, textOf } from "../../../src/kernel/functions/values.ts";
import { startGoogleSql } from "../../support/googlesql.ts";
import { seeded } from "../../support/random.ts";
import { seeds } from "../../support/seeds.ts";

const PIECES = ["http:", "//", "/", "\\", ":", "@", "[", "]", ".", "?", "#", " ", "\t", "80", "::1", "a", "é", "-"];
const LABELS = "a B www com COM co.uk blogspot ck city 例子 中国 xn--fiqs8s ｃｏｍ a_b 1".split(" ");

test.each(seeds(1))("hosts, suffixes and domains are ZetaSQL's (seed %i)", async (seed) => {
  const { below, pick } = seeded(seed);
  const some = (pieces: string[], most: number) => Array.from({ length: 1 + below(most) }, () => pick(pieces));
  const urls = Array.from({ length: 4000 }, (_, index) =>
    index % 2 ? some(PIECES, 8).join("") : `https://${some(LABELS, 4).join(".")}${pick(["", ".", ":80/a.com"])}`,
  );
  const engine = await startGoogleSql();
  onTestFinished(() => void engine.stop());
  const rows = await engine.query(
    `SELECT url, NET.HOST(url), NET.PUBLIC_SUFFIX(url), NET.REG_DOMAIN(url) FROM UNNEST(${JSON.stringify(urls)}) url`,
    new Map(),
  );
  const theirs = rows.map(({ f }) => f.map(({ v }) => v));
  const ours = theirs.map(([url]) => {
    const texts = [netHost, netPublicSuffix, netRegDomain].map((run) => run(textOf(url)));
    return [url, ...texts.map((text) => text && stringOf(text))];
  });
  expect(ours).toHaveLength(urls.length);
  expect(ours).toEqual(theirs);
});
