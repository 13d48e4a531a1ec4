# The hooks use the formatters of `make format`, so that they and CI have the same versions.
repos:
  - repo: local
    hooks:
      - id: ruff-format
        name: ruff format
        entry: build/venv/bin/ruff format --force-exclude
        language: unsupported
        types_or: [python, pyi]
      - id: clang-format
        name: clang-format
        entry: build/venv/bin/clang-format -i
        language: unsupported
        files: \.[ch]pp$
