# Debian's own Python is preferred, since it is the one that sees python3-jsonschema.
find_program(RIGSCALE_PYTHON python3 HINTS /usr/bin REQUIRED)

file(GLOB scripts CONFIGURE_DEPENDS test_*.py)
foreach(script IN LISTS scripts)
  cmake_path(GET script STEM name)
  add_test(NAME e2e.${name} COMMAND ${RIGSCALE_PYTHON} -B -m unittest -v ${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(e2e.${name} PROPERTIES TIMEOUT 900 LABELS e2e
                       ENVIRONMENT "RIGSCALE=$<TARGET_FILE:rigscale>")
endforeach()
