site_name: prefect-synth
site_description: Scheduled, checked releases of synthetic tables from private ones.
site_dir: build/site
use_directory_urls: false # So that the pages open from disk. Only search needs a server.
exclude_docs: examples/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false # Its fonts would come from the network.
  features: [navigation.tabs, navigation.sections, navigation.footer]

extra_css: [style.css]

markdown_extensions:
  - def_list
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets: {check_paths: true}
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., src]
          options:
            group_by_category: false
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_", "!^model_config$", "!^exit_code$"]
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorial: tutorial/first-release.md
  - How-to guides:
      - Prepare:
          - how-to/columns.md
          - how-to/json.md
          - how-to/rules.md
          - how-to/databases.md
          - how-to/schemas.md
          - how-to/differential-privacy.md
      - Operate:
          - how-to/releases.md
          - how-to/approval.md
          - how-to/series.md
          - how-to/export.md
          - how-to/schedule.md
          - how-to/ui.md
          - how-to/machines.md
          - how-to/containers.md
          - how-to/prefect.md
      - Use and check:
          - how-to/python.md
          - how-to/sample.md
          - how-to/balance.md
          - how-to/mlflow.md
          - how-to/score.md
          - how-to/audit.md
          - how-to/compare-models.md
      - The project:
          - how-to/contribute.md
  - Reference:
      - reference/spec.md
      - reference/cli.md
      - reference/api.md
      - reference/sources.md
      - reference/sql-schemas.md
      - reference/columns.md
      - reference/types.md
      - reference/models.md
      - reference/scores.md
      - reference/gate.md
      - reference/pages.md
      - reference/files.md
      - reference/limits.md
      - reference/glossary.md
      - Measurements:
          - reference/measurements/method.md
          - reference/measurements/quality.md
          - reference/measurements/privacy.md
          - reference/measurements/series.md
          - reference/measurements/text.md
          - reference/measurements/gate.md
          - reference/measurements/schemas.md
          - reference/measurements/speed.md
          - reference/measurements/faults.md
          - reference/measurements/papers.md
  - Explanation:
      - explanation/pipeline.md
      - explanation/protection.md
      - explanation/people.md
      - explanation/privacy.md
      - explanation/differential-privacy.md
      - explanation/text.md
      - explanation/relations.md
      - explanation/families.md
      - explanation/continuity.md
      - explanation/default-model.md
      - explanation/other-models.md
      - explanation/architecture.md
  - Changelog: changelog.md
