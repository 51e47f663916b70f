# find_package(Tandem) gives tandem::core, scheduler, default and a target for each backend, and needs
# only Abseil. The components tbb and acero_lite add those targets, and need their libraries.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(absl)
get_filename_component(_tandem_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

function(_tandem_library name)
  if(NOT TARGET tandem::${name})
    add_library(tandem::${name} STATIC IMPORTED)
    set_target_properties(tandem::${name} PROPERTIES
      IMPORTED_LOCATION "${_tandem_prefix}/lib/libtandem_${name}.a"
      INTERFACE_INCLUDE_DIRECTORIES "${_tandem_prefix}/include"
      INTERFACE_COMPILE_FEATURES cxx_std_20
      INTERFACE_LINK_LIBRARIES "${ARGN}")
  endif()
endfunction()

_tandem_library(core Threads::Threads absl::flat_hash_map absl::statusor absl::str_format
  absl::time)
_tandem_library(scheduler tandem::core)
_tandem_library(backend tandem::core)
_tandem_library(worker_pool tandem::backend)
_tandem_library(caller_loop tandem::backend)
_tandem_library(fifo tandem::worker_pool)
_tandem_library(stealing tandem::worker_pool)
_tandem_library(serial tandem::caller_loop)
_tandem_library(sim tandem::caller_loop)

if("tbb" IN_LIST Tandem_FIND_COMPONENTS)
  find_dependency(TBB)
  _tandem_library(tbb_enqueue TBB::tbb)
  _tandem_library(tbb tandem::backend tandem::tbb_enqueue)
endif()

# Boost's headers are needed only by a program that includes asio_future.h.
_tandem_library(asio tandem::backend)

# It was built for one pair of backends, and the linker takes only those.
_tandem_library(default tandem::fifo tandem::stealing tandem::asio tandem::serial tandem::sim
  "$<TARGET_NAME_IF_EXISTS:tandem::tbb>")

if("acero_lite" IN_LIST Tandem_FIND_COMPONENTS)
  find_dependency(Arrow)
  find_dependency(ArrowCompute)
  find_dependency(Parquet)
  find_dependency(re2)
  find_dependency(simdjson)
  find_dependency(Snappy)
  find_dependency(zstd)
  find_dependency(hwy)
  _tandem_library(data tandem::core ArrowCompute::arrow_compute_shared hwy::hwy)
  _tandem_library(compute tandem::data hwy::hwy_contrib)
  _tandem_library(expr tandem::data re2::re2)
  _tandem_library(plan tandem::data tandem::scheduler)
  _tandem_library(io tandem::plan)
  _tandem_library(formats tandem::expr tandem::io Parquet::parquet_shared Snappy::snappy
    zstd::libzstd_shared simdjson::simdjson)
  _tandem_library(nodes tandem::compute tandem::formats)
  _tandem_library(write tandem::nodes)
  _tandem_library(planner tandem::write)
  _tandem_library(sql tandem::planner)
  if(NOT TARGET tandem::acero_lite)
    add_library(tandem::acero_lite ALIAS tandem::sql)
  endif()
endif()
