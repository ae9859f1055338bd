# Copy to .github/workflows/memory.yml. It expects mine.py, halu-baseline.json, and a repository variable
# HALU_SOURCE with halu's git URL at a fixed commit, such as git+https://HOST/OWNER/halu@COMMIT.
name: memory

on:
  pull_request:
  push:
    branches: [main] # fills the caches: a pull request can read only its own and its base branch's
    tags: ["v*"]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      HALU_SOURCE: ${{ vars.HALU_SOURCE }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install halu
        run: pip install "${HALU_SOURCE:?Set the repository variable HALU_SOURCE}"

      # The judge's models change only with halu. They are saved at once, so a gate that fails keeps them too.
      - uses: actions/cache/restore@v6
        id: models
        with:
          path: ~/.cache/huggingface
          key: halu-models-${{ vars.HALU_SOURCE }}
      - run: halu models fetch
      - uses: actions/cache/save@v6
        if: steps.models.outputs.cache-hit != 'true'
        with:
          path: ~/.cache/huggingface
          key: ${{ steps.models.outputs.cache-primary-key }}

      # Verdicts on text that has not changed are reused.
      - uses: actions/cache@v6
        with:
          path: ~/.cache/halu
          key: halu-verdicts-${{ github.sha }}
          restore-keys: halu-verdicts-

      - name: A small set, which fails only on a clear drop
        if: github.ref_type != 'tag'
        run: |
          halu run --dataset synthetic:medium --users 5 --stages update --system mine.py:MyMemory --out run
          halu gate run --baseline halu-baseline.json --allow-inconclusive --format markdown --out gate.md

      - name: The full set before a release
        if: github.ref_type == 'tag'
        run: |
          halu run --dataset synthetic:medium --system mine.py:MyMemory --out run
          halu gate run --baseline halu-baseline.json --format markdown --out gate.md

      - name: Show the result
        if: always() && hashFiles('gate.md') != ''
        run: |
          cat gate.md >> "$GITHUB_STEP_SUMMARY"
          halu report run --format html --out report.html
      - uses: actions/upload-artifact@v7
        if: always() && hashFiles('report.html') != ''
        with:
          name: halu-report
          path: report.html
