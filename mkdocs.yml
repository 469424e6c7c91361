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
            force_inspection: true
            heading_level: 3
            show_bases: false
            show_root_heading: true
            show_source: false
nav:
  - Start: index.md
  - Jobs: [spreadsheet.md, texts.md, pictures.md, tags.md, numbers.md, ratings.md, data-sets.md, hugging-face.md, compare-models.md, check.md, large-data.md,
           crowds.md, rules.md, matching.md, duplicates.md, search.md, tuning.md, papers.md, tutorial.md]
  - Reference:
      [command-line.md, review.md, decisions.md, reviewers.md, file-formats.md, columns.md,
       model-files.md, limits.md, glossary.md, api.md]
  - Methods:
      [choosing.md, classifier.md, latent-kissme.md, robust-nca.md, re-kissme.md, matcher.md, losses.md, comparison-methods.md,
       from-metric-learn.md, re-identification.md]
  - Results:
      [results-real-noise.md, results-reviews.md, results-crowds.md, results-rules.md,
       results-data-sets.md, results-safeguards.md, results-matching.md, results-tuning.md, results-raw-files.md,
       results-labels.md, results-pairs.md, results-uci.md, results-reid.md, speed.md, data.md]
  - Research and development: [studies.md, evaluation.md, benchmarks.md, architecture.md]
