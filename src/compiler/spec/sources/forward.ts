import { secret, size, text } from "../option.ts";
import { source, tlsServer } from "../source.ts";

export const forward = source({
  title: "ForwardSourceSpec",
  type: "forward",
  description: "Receives events by Fluentd's Forward protocol.",
  options: {
    listen: text("The address to listen on, as `HOST:PORT`. Any host but loopback needs a `shared_key`.", {
      default: "127.0.0.1:24224",
    }),
    shared_key: secret("The key that senders must prove in the handshake."),
    tls: tlsServer,
    match: text("Take only the events whose tag matches this Fluentd pattern, such as `app.**`."),
    max_chunk: size("The largest message that is taken: as it is sent, decompressed, and as JSON.", "32MB"),
  },
});
