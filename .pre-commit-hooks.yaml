# Both hooks run the Rowcast that the repository has installed, so they agree with its CI.
- id: rowcast-check
  name: Check Rowcast specs
  description: Finds mistakes in specs, and changes that would break live tables.
  language: system
  entry: npx --no -- rowcast check --against HEAD
  args: [.]
  # A fragment or a schema file can change any job, so all are checked.
  pass_filenames: false
  files: \.(ya?ml|json)$

- id: rowcast-generate
  name: Check Rowcast's generated files
  description: Fails if the committed schemas, DDL or converters are stale.
  language: system
  entry: npx --no -- rowcast generate --check
  args: [.]
  pass_filenames: false
  files: \.(ya?ml|json)$|(^|/)generated/
