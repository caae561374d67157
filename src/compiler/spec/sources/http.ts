import { secret, size, text } from "../option.ts";
import { source, tlsServer } from "../source.ts";

export const http = source({
  title: "HttpSourceSpec",
  type: "http",
  description: "Receives JSON lines or a JSON array by POST, and answers once they are on disk.",
  options: {
    listen: text("The address to listen on, as `HOST:PORT`. Any host but loopback needs a `token`.", {
      default: "127.0.0.1:9880",
    }),
    token: secret("What senders must show, as a bearer token or as the password of Basic authentication."),
    tls: tlsServer,
    match: text(
      "Take only the requests whose tag matches this Fluentd pattern, such as `app.**`. The path `/app/web` gives the tag `app.web`.",
    ),
    max_body: size("The largest body that is taken, measured after decompression.", "16MB"),
  },
});
