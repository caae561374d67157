import { spawnSync } from "node:child_process";
import { relative, resolve, sep } from "node:path";
import { EXIT, UserError } from "../../kernel/errors.ts";

function git(folder: string, args: readonly string[], input?: string): Buffer | undefined {
  const { error, status, stdout } = spawnSync("git", args, { cwd: folder, input, maxBuffer: 1 << 30 });
  if (error) throw new UserError(`--against needs git, which could not be run: ${error.message}`);
  return status === 0 ? stdout : undefined;
}

const gitLine = (folder: string, ...args: string[]): string | undefined => git(folder, args)?.toString().trim();

/** The files of one commit. Paths are absolute, as if it were checked out. */
export class Commit {
  readonly root: string;
  private readonly id: string;

  /** `folder` is any folder in the repository. */
  constructor(folder: string, ref: string) {
    const up = gitLine(folder, "rev-parse", "--show-cdup");
    if (up === undefined) {
      throw new UserError(
        `--against needs a git repository, but \`git status\` finds none to use in ${folder}`,
        EXIT.usage,
      );
    }
    this.root = resolve(folder, up);
    const id =
      gitLine(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`) ??
      // Before the first commit there is no HEAD, and a hook must still pass.
      (ref === "HEAD" ? gitLine(folder, "hash-object", "-t", "tree", "--stdin") : undefined);
    if (id === undefined) throw new UserError(missingRef(folder, ref), EXIT.usage);
    this.id = id;
  }

  files(): string[] {
    const listing = this.run(["ls-tree", "-r", "-z", "--name-only", this.id]).toString();
    return listing.split("\0").flatMap((name) => (name && !name.includes("\n") ? resolve(this.root, name) : []));
  }

  /** The text of those files that the commit has. */
  read(files: readonly string[]): Map<string, string> {
    const names = files.map((file) => [file, relative(this.root, file).replaceAll(sep, "/")]);
    const inside = names.filter(([, name]) => !name.startsWith("../") && !name.includes("\n"));
    const output = this.run(
      ["cat-file", "--batch", "--follow-symlinks"],
      inside.map(([, name]) => `${this.id}:${name}\n`).join(""),
    );
    const texts = new Map<string, string>();
    let offset = 0;
    for (const [file] of inside) {
      const start = output.indexOf("\n", offset) + 1;
      const [, kind, size] = /(\w+) (\d+)\n$/.exec(output.toString("utf8", offset, start)) ?? [];
      offset = size === undefined ? start : start + Number(size) + 1;
      if (kind === "blob") texts.set(file, output.toString("utf8", start, offset - 1));
    }
    return texts;
  }

  private run(args: readonly string[], input?: string): Buffer {
    const output = git(this.root, args, input);
    if (!output) throw new UserError(`\`git ${args[0]}\` could not read the commit ${this.id}`);
    return output;
  }
}

function missingRef(folder: string, ref: string): string {
  const branch = ref.replace(/^origin\//, "");
  const fetch = /^[\da-f]{40}$/.test(ref)
    ? `\`git fetch --depth=1 origin ${ref}\``
    : /[~^]/.test(ref)
      ? "`git fetch --unshallow`"
      : `\`git fetch --depth=1 origin ${branch}:refs/remotes/origin/${branch}\`, and compare with origin/${branch}`;
  const shallow = gitLine(folder, "rev-parse", "--is-shallow-repository") === "true" ? " shallow" : "";
  return `this${shallow} clone has no commit ${ref}. Fetch it with ${fetch}. In GitHub Actions, give actions/checkout \`fetch-depth: 0\`.`;
}
