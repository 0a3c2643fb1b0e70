# How a folder becomes a library or a test program.

# rigscale_library(NAME DIRS dir... [USES target...] [COLD])
# A static library of every .cpp file in DIRS. COLD marks code that is never timed; it is built at
# -O1, which halves its build time.
function(rigscale_library name)
  cmake_parse_arguments(arg "COLD" "" "DIRS;USES" ${ARGN})
  list(TRANSFORM arg_DIRS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_DIRS})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${arg_USES})
  if(arg_COLD)
    target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
endfunction()

# rigscale_test(NAME DIRS dir... [USES target...])
# One GoogleTest and RapidCheck program of every .cpp file in DIRS, run from the project's root.
function(rigscale_test name)
  cmake_parse_arguments(arg "" "" "DIRS;USES" ${ARGN})
  list(TRANSFORM arg_DIRS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_DIRS})
  add_executable(${name} ${sources})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE ${arg_USES} GTest::gmock_main rapidcheck)
  target_compile_options(${name} PRIVATE -O0)
  gtest_discover_tests(${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST
                       DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()
