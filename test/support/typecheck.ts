import ts from "typescript";

/** The errors of a user's strict program, which has neither Node's types nor any other package's. */
export function typeErrors(...files: string[]) {
  const options = {
    strict: true,
    noEmit: true,
    types: [],
    lib: ["lib.es2022.d.ts", "lib.webworker.d.ts"],
    skipDefaultLibCheck: true,
  };
  const program = ts.createProgram(files, { ...options, target: ts.ScriptTarget.ES2022, module: ts.ModuleKind.Node16 });
  return ts.getPreEmitDiagnostics(program).map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, "\n"));
}
