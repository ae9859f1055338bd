# Copy to .github/workflows/memory.yml. It expects mine.py, halu-baseline.json, and a repository variable
# HALU_SOURCE with halu's git URL at a fixed commit, such as git+https://HOST/OWNER/halu@COMMIT.
name: memory

on:
  pull_request:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      HALU_SOURCE: ${{ vars.HALU_SOURCE }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/huggingface
            ~/.cache/halu
          key: halu-${{ hashFiles('halu-baseline.json') }}
      - run: pip install "$HALU_SOURCE" && halu models fetch

      - name: A small set with a wide margin
        if: github.event_name == 'pull_request'
        run: |
          halu run --dataset synthetic:medium --users 5 --stages update --system mine.py:MyMemory --out run
          halu gate run --baseline halu-baseline.json --max-drop update.accuracy=0.08 --allow-inconclusive \
            --format markdown --out gate.md

      - name: The full set before a release
        if: github.event_name == 'push'
        run: |
          halu run --dataset synthetic:medium --system mine.py:MyMemory --out run
          halu gate run --baseline halu-baseline.json --max-drop update.accuracy=0.02 --format markdown --out gate.md

      - name: Show the result
        if: always() && hashFiles('gate.md') != ''
        run: |
          cat gate.md >> "$GITHUB_STEP_SUMMARY"
          halu report run --format html --out report.html
      - uses: actions/upload-artifact@v4
        if: always() && hashFiles('report.html') != ''
        with:
          name: halu-report
          path: report.html
