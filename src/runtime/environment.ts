import { EXIT, UserError } from "../kernel/errors.ts";

export type Environment = Readonly<Record<string, string | undefined>>;

const VARIABLE = /\$\$|\$<\s*env\.(\w+)\s*>|\$\{\s*env\.(\w+)\s*\}/g;

export function variable(name: string, env: Environment): string {
  const value = env[name];
  if (value === undefined) throw new UserError(`the environment variable ${name} is not set`, EXIT.checkFailed);
  return value;
}

/** A source's or a sink's options, with each `$<env.NAME>` replaced by its value. */
export function resolveOptions<Options>(options: Options, env: Environment): Options {
  return JSON.parse(JSON.stringify(options), (_key, value: unknown) =>
    typeof value === "string"
      ? value.replace(VARIABLE, (match, angled?: string, braced?: string) =>
          match === "$$" ? "$" : variable(angled ?? braced ?? "", env),
        )
      : value,
  ) as Options;
}
