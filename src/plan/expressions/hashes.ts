import type { Definition, Form } from "./definition.ts";
import { runWith, withBytes } from "./text-forms.ts";

function digests(algorithm: string): Form[] {
  return withBytes({ takes: ["string"], gives: "bytes", run: runWith("digest", algorithm) });
}

export const MD5: Definition = {
  usage: "MD5(text)",
  does: "The 16 bytes of the MD5 digest of a string or bytes.",
  example: ["TO_HEX(MD5('abc'))", "'900150983cd24fb0d6963f7d28e17f72'"],
  forms: digests("md5"),
};

export const SHA1: Definition = {
  usage: "SHA1(text)",
  does: "The 20 bytes of the SHA-1 digest.",
  example: ["TO_HEX(LEFT(SHA1('abc'), 4))", "'a9993e36'"],
  forms: digests("sha1"),
};

export const SHA256: Definition = {
  usage: "SHA256(text)",
  does: "The 32 bytes of the SHA-256 digest.",
  example: ["TO_HEX(LEFT(SHA256('abc'), 4))", "'ba7816bf'"],
  forms: digests("sha256"),
};

export const SHA512: Definition = {
  usage: "SHA512(text)",
  does: "The 64 bytes of the SHA-512 digest.",
  example: ["TO_HEX(LEFT(SHA512('abc'), 4))", "'ddaf35a1'"],
  forms: digests("sha512"),
};

export const FARM_FINGERPRINT: Definition = {
  usage: "FARM_FINGERPRINT(text)",
  does: "FarmHash's Fingerprint64 of a string or bytes, as an integer. It suits keys and samples, and hides no secret.",
  example: ["FARM_FINGERPRINT('')", "-7286425919675154353"],
  forms: withBytes({ takes: ["string"], gives: "integer", run: "farmFingerprint" }),
};

export const TO_HEX: Definition = {
  usage: "TO_HEX(bytes)",
  does: "Two hexadecimal digits for each byte, in lower case.",
  example: ["TO_HEX(b'\\x00\\xff')", "'00ff'"],
  forms: [{ takes: ["bytes"], gives: "string", run: "toHex" }],
};

export const FROM_HEX: Definition = {
  usage: "FROM_HEX(text)",
  does: "The bytes that hexadecimal digits stand for.",
  example: ["FROM_HEX('4869')", "b'Hi'"],
  forms: [{ takes: ["string"], gives: "bytes", run: "fromHex" }],
};

export const TO_BASE64: Definition = {
  usage: "TO_BASE64(bytes)",
  does: "The bytes in base64, with padding.",
  example: ["TO_BASE64(b'Hi')", "'SGk='"],
  forms: [{ takes: ["bytes"], gives: "string", run: "toBase64" }],
};

export const FROM_BASE64: Definition = {
  usage: "FROM_BASE64(text)",
  does: "The bytes that base64 stands for. Padding is optional. The URL alphabet's `-` and `_` are errors.",
  example: ["FROM_BASE64('SGk=')", "b'Hi'"],
  forms: [{ takes: ["string"], gives: "bytes", run: "fromBase64" }],
};
