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
      - reference/settings.md
      - reference/python.md
      - reference/metrics.md
      - reference/diagnosis.md
      - reference/statistics.md
      - reference/adapters.md
      - reference/systems.md
      - reference/judges.md
      - reference/benchmarks.md
      - reference/inputs.md
      - reference/outputs.md
  - accuracy.md
  - speed.md
  - extending.md
