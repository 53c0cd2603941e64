site_name: textmill
site_dir: target/site
# So that the site also opens from a folder.
use_directory_urls: false
hooks: [scripts/manual.py]
not_in_nav: twins/
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, tables]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            filters: ["!^_", "!^(core|from_core|from_container|from_splits|source|source_with_.*|splits|report_skipped)$"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            extensions: [scripts/manual.py:FencedExamples]
nav:
  - index.md
  - Start: [tutorial.md, recipes.md, coming-from.md, transformers.md]
  - Texts and words: [corpus.md, analyzer.md, sentences.md, cleaning.md]
  - Tokenizers: [tokenizers.md, tokenizer-training.md]
  - Counts and search: [vectorizers.md, search.md]
  - Classifiers: [classifiers.md, fasttext.md]
  - Language models: [ngrams.md, language-models.md]
  - Word vectors: [word2vec.md, subwords.md, vectors.md]
  - Running: [command-line.md, scale.md, pictures.md, runtime.md, formats.md, limits.md]
  - Project: [benchmarks.md, breadth.md, ARCHITECTURE.md, CHANGELOG.md]
