# Formatters and linters. clang supplies clang-tidy's built-in headers.
channels: [conda-forge]
dependencies:
  - clang-tools=22.1.0
  - clang=22.1.0
  - buildifier=8.5
  - ruff=0.16
  - mypy=2.3
  - shellcheck=0.11
