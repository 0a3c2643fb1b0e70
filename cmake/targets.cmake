# How a folder becomes a library or a test program.

# Parsing the standard headers is most of a small file's build time, so the files of one folder are
# compiled together. Names in anonymous namespaces must therefore differ within a folder.
function(rigscale_add_folders target)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(${target} PRIVATE ${sources})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${RIGSCALE_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

# rigscale_library(NAME DIRS dir... [USES target...] [COLD | APART])
# A static library of every .cpp file in DIRS. COLD marks code that is never timed; it is built at
# -O1, which halves its build time. APART compiles each file alone: kernels include themselves once
# for each instruction set, and some schedulers have flags of their own.
function(rigscale_library name)
  cmake_parse_arguments(arg "COLD;APART" "" "DIRS;USES" ${ARGN})
  add_library(${name} STATIC)
  rigscale_add_folders(${name} ${arg_DIRS})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_USES})
  if(arg_COLD)
    target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
  if(arg_APART)
    set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  endif()
endfunction()

# rigscale_test(NAME DIRS dir... [USES target...])
# One GoogleTest and RapidCheck program of every .cpp file in DIRS, run from the project's root.
function(rigscale_test name)
  cmake_parse_arguments(arg "" "" "DIRS;USES" ${ARGN})
  add_executable(${name})
  rigscale_add_folders(${name} ${arg_DIRS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${arg_USES} GTest::gmock_main rapidcheck)
  target_compile_options(${name} PRIVATE -O0)
  gtest_discover_tests(${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()
