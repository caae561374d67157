# Copy to .github/workflows/specs.yml in a repository whose package.json has Rowcast as a dependency.
name: Specs

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # --against needs the base branch.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - run: npm ci
      - name: Find mistakes, and changes that would break live tables
        run: npx --no -- rowcast check specs --against "origin/$GITHUB_BASE_REF" --format github
      - name: Run the specs' own tests
        run: npx --no -- rowcast test specs
      - name: Find stale schemas and converters
        run: npx --no -- rowcast generate specs --check
