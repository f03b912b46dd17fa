name: site-check

on:
  pull_request:
    branches: ['project/**', 'internal/**']

permissions:
  contents: read

jobs:
  site-check:
    # A runner that has tenantry, helm and helmfile on its PATH.
    runs-on: [self-hosted]
    steps:
      - uses: actions/checkout@v5
        with:
          # A site's line is told from its history and the tags in it.
          fetch-depth: 0
      - run: tenantry site check "$GITHUB_BASE_REF"
        env:
          SOPS_AGE_KEY: ${{ secrets.SOPS_AGE_KEY }}
