/** Fixed text, or a field under each of its names. */
export type LogToken = { readonly text: string; readonly names?: undefined } | { readonly names: readonly string[] };

/** The names that the standard formats give these variables, offered beside nginx's own. */
const NGINX_ALIASES = new Map(
  Object.entries({
    remote_addr: "remote",
    remote_user: "user",
    time_local: "time",
    time_iso8601: "time",
    request_method: "method",
    request_uri: "path",
    server_protocol: "protocol",
    status: "code",
    body_bytes_sent: "size",
    http_referer: "referer",
    http_user_agent: "agent",
  }),
);

const APACHE_NAMES = new Map(
  Object.entries({
    a: ["client_ip", "host"],
    A: ["local_ip"],
    b: ["size"],
    B: ["size"],
    D: ["duration_us"],
    f: ["filename"],
    h: ["host"],
    H: ["protocol"],
    I: ["bytes_received"],
    k: ["keepalive_requests"],
    l: ["ident"],
    L: ["log_id"],
    m: ["method"],
    O: ["bytes_sent", "size"],
    p: ["port"],
    P: ["pid"],
    q: ["query"],
    r: ["request"],
    R: ["handler"],
    s: ["code"],
    S: ["bytes_transferred"],
    t: ["time"],
    T: ["duration"],
    u: ["user"],
    U: ["url_path", "path"],
    v: ["server_name"],
    V: ["canonical_name", "server_name"],
    X: ["connection_status"],
  }),
);
const APACHE_PREFIXES = new Map(
  Object.entries({ i: "http", o: "sent_http", C: "cookie", e: "env", n: "note", x: "var" }),
);

function nginxTokens(logFormat: string): LogToken[] {
  // As nginx.conf has it: quoted strings in a row, perhaps after the directive and the format's name.
  const quoted = /^\s*(?:log_format\s+\S+\s+(?:escape=\w+\s+)?)?((?:'[^']*'\s*)+);?\s*$/.exec(logFormat);
  const layout = quoted ? quoted[1].replace(/'([^']*)'\s*/g, "$1") : logFormat.trim();
  return [...layout.matchAll(/\$(?:\{(\w+)\}|(\w+))|[^$]+|\$/g)].map(([text, braced, bare]) => {
    const name = braced ?? bare;
    const alias = NGINX_ALIASES.get(name);
    return name ? { names: alias ? [name, alias] : [name] } : { text: text.replaceAll("\\t", "\t") };
  });
}

function apacheTokens(logFormat: string): LogToken[] {
  const quoted = /^\s*LogFormat\s+"(.*)"(?:\s+\S+)?\s*$/.exec(logFormat);
  const layout = (quoted ? quoted[1] : logFormat.trim()).replaceAll('\\"', '"').replaceAll("\\t", "\t");
  return [...layout.matchAll(/%%|%[<>!\d,]*(?:\{([^}]*)\})?(.?)|[^%]+/g)].flatMap(
    ([text, argument, letter]): LogToken[] => {
      if (letter === undefined) return [{ text: text === "%%" ? "%" : text }];
      if (letter === "t" && argument === undefined) return [{ text: "[" }, { names: ["time"] }, { text: "]" }];
      const suffix = argument?.toLowerCase().replace(/[^a-z0-9]+/g, "_");
      const prefix = APACHE_PREFIXES.get(letter);
      if (prefix && suffix) {
        const alias = NGINX_ALIASES.get(`${prefix}_${suffix}`);
        return [{ names: alias ? [`${prefix}_${suffix}`, alias] : [`${prefix}_${suffix}`] }];
      }
      const names = APACHE_NAMES.get(letter) ?? [];
      if (names.length === 0) throw new SyntaxError(`"${text}" is not a directive of Apache's LogFormat`);
      return [{ names: suffix && letter !== "t" ? [`${names[0]}_${suffix}`, ...names] : names }];
    },
  );
}

/** Throws a SyntaxError for an unknown directive. Fixed text never comes twice in a row. */
export function logTokens(kind: "apache" | "nginx", logFormat: string): LogToken[] {
  const tokens: LogToken[] = [];
  for (const token of kind === "nginx" ? nginxTokens(logFormat) : apacheTokens(logFormat)) {
    const last = tokens.at(-1);
    if (last && !last.names && !token.names) tokens[tokens.length - 1] = { text: last.text + token.text };
    // A path and its query are written with nothing between them, and read as one.
    else if (!(last?.names && token.names?.[0] === "query")) tokens.push(token);
  }
  return tokens;
}
