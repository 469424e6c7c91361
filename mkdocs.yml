site_name: noisymetric
strict: true
use_directory_urls: false
validation:
  anchors: warn
  omitted_files: warn
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions: [pymdownx.superfences, pymdownx.highlight]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - Start: [index.md, spreadsheet.md, tutorial.md, glossary.md]
  - Jobs:
      [texts.md, pictures.md, tags.md, numbers.md, ratings.md, data-sets.md, hugging-face.md,
       large-data.md, compare-models.md, check.md, crowds.md, rules.md, matching.md, duplicates.md,
       search.md, tuning.md, losses.md, papers.md, re-identification.md]
  - Reference:
      [command-line.md, review.md, decisions.md, reviewers.md, file-formats.md, columns.md,
       model-files.md, limits.md, api.md]
  - Methods:
      [choosing.md, classifier.md, latent-kissme.md, robust-nca.md, re-kissme.md,
       comparison-methods.md]
  - Results:
      [results-real-noise.md, results-labels.md, results-crowds.md, results-data-sets.md,
       results-matching.md, results-tuning.md, results-papers.md, speed.md, data.md]
  - Development: [architecture.md, benchmarks.md]
