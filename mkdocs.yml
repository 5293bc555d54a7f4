site_name: textcnn
site_description: Convolutional text classifiers for any language
use_directory_urls: false # So that the pages also open from the disk.
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

theme:
  name: material
  font: false # Web fonts would come from another host.
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
extra_css: [style.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            docstring_section_style: list
            line_length: 100
            show_bases: false
            separate_signature: true
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Tutorial:
      - Install: install.md
      - On the command line: guide.md
      - In a notebook: notebook.md
  - How to:
      - Train:
          - Load your data: data.md
          - Train and tune: training.md
          - Use unlabelled texts: unlabelled.md
          - Choose word vectors: vectors.md
      - Evaluate and improve:
          - Evaluate and compare: evaluation.md
          - Fix labels, and pick new ones: improving.md
          - Let a model abstain: abstaining.md
      - Deploy:
          - Predict and explain: predicting.md
          - Label large batches: batches.md
          - Serve over HTTP: serving.md
          - Export to ONNX or MLflow: export.md
      - Experiment:
          - Change the config: config.md
          - Rerun and resume: runs.md
          - Compare settings: studies.md
          - Track with MLflow: mlflow.md
          - Run a DVC pipeline: dvc.md
          - Add your own code: extending.md
          - Use your own Trainer: lightning.md
      - Set up a machine:
          - Use GPUs and containers: devices.md
          - Work offline: downloads.md
  - Reference:
      - Interfaces:
          - Python API: reference/api.md
          - Commands: reference/commands.md
          - Config keys: reference/keys.md
          - HTTP API: reference/http.md
          - Input files: reference/inputs.md
          - Output files: reference/outputs.md
      - Methods:
          - The recommended recipe: recipe.md
          - Networks: models.md
          - Tokenizers and augmentation: text.md
          - Pretrained vectors: reference/vectors.md
          - Metrics and tests: reference/metrics.md
          - Audit and suggest: reference/curation.md
          - Abstention: reference/abstention.md
          - Distillation: reference/distillation.md
          - Fast paths: reference/kernels.md
      - The project:
          - Published datasets: reference/datasets.md
          - Privacy and trust: privacy.md
          - Architecture: architecture.md
          - Changelog: repository/CHANGELOG.md
  - Results:
      - textcnn:
          - Overview: results/index.md
          - Accuracy: results/accuracy.md
          - Few labels: results/few_labels.md
          - Audit, suggest and the gate: results/improving.md
          - Abstention: results/abstaining.md
          - Speed: speed.md
      - Papers rerun:
          - Kim (2014): studies/kim2014.md
          - Zhang and Wallace (2015): studies/zhang_wallace2015.md
          - Zhang, Zhao and LeCun (2015): studies/char_cnn2015.md
          - Characters, words and pinyin: studies/chinese.md
          - Synonym augmentation: studies/augmentation.md
