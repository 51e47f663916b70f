# Packages the tree that //:install lays out. packaging/build runs it.
package:
  name: tandem
  version: 0.2.0

source:
  path: ${{ env.get("TANDEM_INSTALLED") }}

build:
  script: cp -r bin include lib "$PREFIX"

requirements:
  run:
    - __glibc >=2.28
    - libstdcxx >=14
    - libabseil 20260526.*
    - libarrow 25.*
    - libarrow-compute 25.*
    - libparquet 25.*
    - re2 2025.11.*
    - simdjson 4.6.*
    - snappy 1.2.*
    - zstd 1.5.*
    - libhwy 1.*
    - tbb >=2023.1
  run_constraints:
    - python 3.12.*

about:
  summary: An asynchronous runtime for data work, and a streaming Arrow engine on it
