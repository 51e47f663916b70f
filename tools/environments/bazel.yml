# Bazel lives alone: its Abseil pin conflicts with Arrow's.
channels: [conda-forge]
dependencies:
  - bazel=7.7.1
