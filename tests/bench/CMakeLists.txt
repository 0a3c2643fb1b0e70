find_package(benchmark REQUIRED)

add_library(bench_support STATIC contest.cpp)
target_link_libraries(bench_support PUBLIC rigscale_measure rigscale_model rigscale_probes
                      benchmark::benchmark)
if(EXISTS ${PROJECT_BINARY_DIR}/peers/include/taskflow)
  target_sources(bench_support PRIVATE taskflow_player.cpp)
  target_include_directories(bench_support SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/peers/include)
  target_compile_definitions(bench_support PUBLIC RIGSCALE_HAVE_TASKFLOW)
endif()

add_custom_target(benchmarks)
file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE bench_support)
  add_dependencies(benchmarks ${name})
endforeach()
