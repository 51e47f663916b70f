# What tests use as oracles, and benchmarks as peers.
channels: [conda-forge]
dependencies:
  - python=3.12
  - libarrow-acero=25
  - libarrow-dataset=25
  - libabseil=20260526
  - pyarrow=25
  - numpy=2
  - python-duckdb=1.5.1
  - polars=1.44
  - pytest=9
  - folly=2026.01.19
  - fmt=12
  - taskflow=4.0
  - dask
  - distributed
  - matplotlib-base
  - minio-server
