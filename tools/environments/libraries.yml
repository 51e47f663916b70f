# The compiler and everything that Tandem and its tests link.
channels: [conda-forge]
dependencies:
  - gxx_linux-64=14
  - libarrow=25
  - libarrow-compute=25
  - libparquet=25
  - re2=2025.11
  - simdjson=4.6
  - snappy=1.2
  - zstd=1.5
  - libabseil=20260526
  - tbb-devel=2023.1
  - libboost-headers=1.91
  - gtest=1.18
  - benchmark=1.9.5
  - cli11=2
  - libhwy=1
  - nlohmann_json=3
  # Arrow loads gflags, and so does folly in //bench:runtime. One process can hold only one version.
  - gflags=2.2
