# What every study shares. .dvcignore does not reach outside a project, so as a dependency ../src would change
# with each compiled file in it. The studies depend on these digests of its Python files instead.
stages:
  source:
    cmd: python hash_source.py
    always_changed: true
    outs:
      - ../outputs/source/textcnn.txt: {cache: false}
      - ../outputs/source/readers.txt: {cache: false}
      - ../outputs/source/teacher.txt: {cache: false}
