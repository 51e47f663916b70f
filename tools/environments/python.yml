# What the Python module is built against.
channels: [conda-forge]
dependencies:
  - python=3.12
  - nanobind=2
