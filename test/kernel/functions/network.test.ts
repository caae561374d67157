import fc from "fast-check";
import { BlockList, isIP } from "node:net";
import { beforeEach, describe, expect, test } from "vitest";
import * as kernel from "../../../src/kernel/api/network.ts";
import { cached } from "../../../src/kernel/functions/cache.ts";
import { TextTable } from "../../../src/kernel/functions/text-table.ts";
import { raise, raised, stringOf, type Text, textIn, textOf } from "../../../src/kernel/functions/values.ts";
import { scratch, SCRATCH_START } from "../../../src/kernel/memory/heap.ts";
import { seededRuns } from "../../support/seeds.ts";

beforeEach(() => {
  scratch.top = SCRATCH_START;
  raised.reason = null;
});

/** Followed by bytes that would change the answer if they were read. */
function given(text: string) {
  const { start, end } = textOf(`${text}1:/.%41`);
  return textIn(start, end - 7, false);
}
const shown = (text: Text | null) => text && stringOf(text);
const made = (...pieces: string[]) => fc.array(fc.constantFrom(...pieces), { maxLength: 16 }).map((it) => it.join(""));

describe("URLs", () => {
  test.each([
    ["/a/b?c=/d#e", "/a/b"],
    ["/a#b?c", "/a"],
    ["//wp-login.php", "//wp-login.php"],
    ["https://u:p@example.com:8443/a%20b?c", "/a%20b"],
    ["android-app://com.example?next=/a", "/"],
    ["http://example.com", "/"],
    ["-", null],
    ["", null],
    ["example.com/a?to=http://b/c", null],
  ])("the path of %j is %j", (url, path) => expect(shown(kernel.urlPath(given(url)))).toBe(path));

  test.each([
    ["100%", "100%"],
    ["%4", "%4"],
    ["%zz%41+", "%zzA+"],
    ["%2541", "%41"],
    ["caf%E9%20%c3%a9", "caf%E9 é"],
    ["%E3%81%E3%81%82", "%E3%81あ"],
    ["%C0%AF%E0%80%80%ED%A0%80%F4%90%80%80", "%C0%AF%E0%80%80%ED%A0%80%F4%90%80%80"],
    ["%F0%9F%98%80%22", '😀"'],
  ])("%j is decoded as %j", (text, decoded) => expect(shown(kernel.urlDecode(given(text)))).toBe(decoded));

  test("a parameter is what URLSearchParams finds", () => {
    const query = made("a", "b", "=", "&", "+", "%20", "%61", "%26", "%C3%A9", "?", "#", "%z");
    const agrees = fc.property(query, fc.constantFrom("a", "a b", "é", ""), (text, name) => {
      const wanted = new URL(`http://host/?${text}`).searchParams.get(name);
      expect(shown(kernel.urlParam(given(`/?${text}`), given(name)))).toBe(wanted);
    });
    fc.assert(agrees, seededRuns(2000));
    expect(kernel.urlParam(given("/#?a=1"), given("a"))).toBeNull();
  });
});

describe("addresses", () => {
  const masked = (text: string, ...bits: number[]) => shown(kernel.maskAddress(given(text), ...bits));

  test.each([
    ["203.0.113.9", "203.0.113.0"],
    ["2001:0DB8:00a1:5::1", "2001:db8:a1::"],
    ["::ffff:203.0.113.9", "::ffff:203.0.113.0"],
    ["::ffff:cb00:7109", "::ffff:203.0.113.0"],
    ["fe80::1%eth0", "fe80::"],
    ["::1", "::"],
    ["81.2.69.398", null],
    ["010.1.1.1", null],
    ["1.2.3", null],
    ["1.2.3.4:80", null],
    ["example.com", null],
    ["", null],
  ])("%j is masked as %j", (text, wanted) => expect(masked(text)).toBe(wanted));

  test("a count of bits that no address has is an error", () => {
    expect(masked("1.2.3.4", 0, 0)).toBe("0.0.0.0");
    expect(masked("1.2.3.4", 33, 48)).toBeNull();
    expect(raised.reason).toMatch(/0 to 32 bits/);
  });

  test("text is an address when Node says so, and is spelt as a URL spells it", () => {
    const groups = fc.array(fc.constantFrom("0", "0", "00a", "F00d", ""), { minLength: 2, maxLength: 9 });
    const text = fc.oneof(
      made("0", "1", "25", "256", "a", "1.2.3.4", ".", ":", ":", "::", "1:2:3:"),
      groups.map((parts) => parts.join(":")),
    );
    const agrees = fc.property(text, (address) => {
      const wanted = [null, address, isIP(address) === 6 && new URL(`http://[${address}]`).hostname.slice(1, -1)];
      expect(masked(address, 32, 128)).toBe(wanted[[0, 4, 6].indexOf(isIP(address))]);
    });
    fc.assert(agrees, seededRuns(5000));
  });

  test("a network holds what a BlockList's does", () => {
    const address = fc.array(fc.constantFrom(1, 2, 129), { minLength: 4, maxLength: 4 });
    const agrees = fc.property(address, address, fc.nat(32), fc.boolean(), (one, other, bits, isOld) => {
      const spell = (parts: number[]) => (isOld ? parts.join(".") : parts.join("::").replace(/(?<=::.*)::/g, ":"));
      const [family, length] = isOld ? (["ipv4", bits] as const) : (["ipv6", bits * 4] as const);
      const list = new BlockList();
      list.addSubnet(spell(one), length, family);
      const found = kernel.isInNetwork(given(spell(other)), kernel.network(`${spell(one)}/${length}`));
      expect(found).toBe(list.check(spell(other), family));
    });
    fc.assert(agrees, seededRuns(1000));
  });

  test.each([
    ["::ffff:10.1.2.3", "10.0.0.0/8", true],
    ["10.1.2.3", "::ffff:10.0.0.0/104", true],
    ["10.1.2.3", "10.1.2.3", true],
    ["10.1.2.3", "::/0", false],
    ["::1", "0.0.0.0/0", false],
    ["-", "0.0.0.0/0", null],
  ])("%s in %s is %s", (address, network, wanted) => {
    expect(kernel.isInNetwork(given(address), kernel.network(network))).toBe(wanted);
  });

  test.each(["10.0.0.0/33", "10.0.0.0/", "10/8", "::/129", "::/-1", "::/1x"])("%s is no network", (text) => {
    expect(kernel.network(text)).toBeNull();
    expect(raised.reason).toMatch(/not a network/);
  });
});

test.each([
  ["", null, null, null],
  ["//user:password@a.b:80/path?query", "a.b", null, null],
  ["https://[::1]:80", "[::1]", null, null],
  ["http://例子.卷筒纸.中国", "例子.卷筒纸.中国", "中国", "卷筒纸.中国"],
  ["    www.Example.Co.UK    ", "www.Example.Co.UK", "Co.UK", "Example.Co.UK"],
  ["mailto:?to=&subject=&body=", "mailto", null, null],
  ["me.blogspot.com./", "me.blogspot.com.", "com.", "blogspot.com."],
  ["co.uk", "co.uk", "co.uk", null],
  ["a..b.com", "a..b.com", null, null],
])("%j has the host %j, the suffix %j and the domain %j", (url, ...wanted) => {
  const functions = [kernel.netHost, kernel.netPublicSuffix, kernel.netRegDomain];
  expect(functions.map((run) => shown(run(given(url))))).toEqual(wanted);
});

test.each([
  ["Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:128.0) Gecko/20100101 Firefox/128.0", "Windows", "desktop", false],
  ["Mozilla/5.0 (Android 14; Mobile; rv:128.0) Gecko/128.0 Firefox/128.0", "Android", "mobile", false],
  ["Mozilla/5.0 (Android 14; Tablet; rv:128.0) Gecko/128.0 Firefox/128.0", "Android", "tablet", false],
  ["Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)", null, null, true],
  ["", null, null, false],
])("the agent %j", (text, os, device, isBot) => {
  for (let turn = 0; turn < 2; turn++) {
    const record = JSON.parse(shown(kernel.userAgent(given(text))));
    expect(Object.keys(record)).toEqual(["browser", "browser_version", "os", "os_version", "device"]);
    expect([record.os, record.device, kernel.isBot(given(text))]).toEqual([os, device, isBot]);
  }
});

test("a cache computes a value once, forgets when it is full, and keeps no error", () => {
  let computed = 0;
  const echo = cached((text) => (computed++, stringOf(text) === "bad" ? raise("bad") : text));
  expect([echo(given("a")), echo(given("a"))].map(shown)).toEqual(["a", "a"]);
  expect(computed).toBe(1);
  for (let index = 0; index < 1000; index++) echo(given(String(index).padEnd(5000)));
  expect(shown(echo(given("a")))).toBe("a");
  expect(computed).toBe(1002);
  for (let turn = 0; turn < 2; turn++) {
    raised.reason = null;
    expect([echo(given("bad")), raised.reason]).toEqual([null, "bad"]);
  }
});

test("a table finds each of its entries, also those that are larger than a page", () => {
  const table = new TextTable();
  const entries = Array.from({ length: 3000 }, (_, index) => [
    "\0".repeat(index % 5) + (index > 4 ? index : ""),
    String(index).repeat(index % 1000 === 7 ? 2_000_000 : index % 900),
  ]);
  expect(entries.every(([key, value]) => table.add(given(key), given(value)))).toBe(true);
  const shared = new TextTable(structuredClone(table.data));
  const valueAt = ({ start, end }: Text) => shown(shared.valueOf(shared.find(start, end)));
  expect(entries.every(([key, value]) => valueAt(given(key)) === value)).toBe(true);
  expect([table.add(given("5"), given("55555")), table.add(given("5"), given("55556"))]).toEqual([true, false]);
});
