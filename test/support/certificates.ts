import { execFileSync } from "node:child_process";

/** A self-signed certificate, made by `openssl`, which is its own authority. */
export function certificate(names = "DNS:localhost,IP:127.0.0.1"): { cert: string; key: string } {
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "-"];
  const subject = ["-subj", "/CN=rowcast test", "-addext", `subjectAltName=${names}`];
  const pem = execFileSync("openssl", ["req", "-x509", "-days", "2", ...key, ...subject], { stdio: "pipe" }).toString();
  const split = pem.indexOf("-----BEGIN CERTIFICATE");
  return { key: pem.slice(0, split), cert: pem.slice(split) };
}
