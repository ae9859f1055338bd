site_name: halu
strict: true
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
markdown_extensions: [tables, pymdownx.highlight, pymdownx.superfences, toc: {permalink: true}]
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}
nav:
  - Home: index.md
  - tutorial.md
  - concepts.md
  - How-to:
      - how-to/connect-a-system.md
      - how-to/gate-a-release.md
      - how-to/scan-a-store.md
      - how-to/use-your-own-conversations.md
      - how-to/choose-a-judge.md
      - how-to/review-verdicts.md
      - how-to/compare-products.md
      - how-to/reproduce-a-benchmark.md
      - how-to/use-python.md
      - how-to/go-faster.md
      - how-to/upgrade.md
  - Reference:
      - reference/commands.md
      - halu.toml: reference/settings.md
      - Python API: reference/python.md
      - reference/metrics.md
      - reference/diagnosis.md
      - Statistics and the gate: reference/statistics.md
      - The adapter contract: reference/adapters.md
      - Built-in systems: reference/systems.md
      - Judges and readers: reference/judges.md
      - reference/benchmarks.md
      - Input files: reference/inputs.md
      - Output files: reference/outputs.md
  - accuracy.md
  - speed.md
  - extending.md
