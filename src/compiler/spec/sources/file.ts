import { choice, flag, oneOrMore, text } from "../option.ts";
import { source, streamOptions } from "../source.ts";

export const file = source({
  title: "FileSourceSpec",
  type: "file",
  description: "Reads local files, oldest first, and remembers how far it got in each.",
  required: ["path"],
  options: {
    path: oneOrMore(text(), "A file or a glob, or a list of them. Gzipped files are decompressed."),
    follow: flag("Keep waiting for new lines and new files, across rotation.", false),
    start: choice(["beginning", "end"], "Where the first run starts in the files that exist already.", "beginning"),
    pos_file: text("A Fluentd `pos_file`. The first run starts in each file where Fluentd stopped."),
    snapshot: flag("Read everything on each run, and replace the output instead of adding to it.", false),
    ...streamOptions,
  },
});
