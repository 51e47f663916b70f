# A project outside Tandem. Copy examples/overlap.cc and examples/totals.cc beside this file.
cmake_minimum_required(VERSION 3.20)
project(tandem_user CXX)

if(WITH_ENGINE)
  find_package(Tandem REQUIRED COMPONENTS acero_lite)
  add_executable(totals totals.cc)
  target_link_libraries(totals tandem::acero_lite tandem::default)
else()
  find_package(Tandem REQUIRED)
  add_executable(overlap overlap.cc)
  target_link_libraries(overlap tandem::scheduler tandem::default)
endif()
