# An unnamed scoped_lock unlocks at once, or never locks. These tests show that each way of writing
# one is rejected, with the named lock as the control. `scoped_lock(mutex);` declares a variable,
# which the compiler's flags reject. A true temporary is beyond g++ 12, so lint rejects it.
get_directory_property(flags COMPILE_OPTIONS)
set(compiler ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only ${flags} FILE)
find_program(RIGSCALE_CLANG_TIDY NAMES clang-tidy-22 clang-tidy)
set(lint ${RIGSCALE_CLANG_TIDY} --quiet --config-file=${PROJECT_SOURCE_DIR}/.clang-tidy FILE
         -- -std=c++20)

# lock_test(NAME TOOL STATEMENT [ERROR]): TOOL must accept STATEMENT, or report ERROR.
function(lock_test name tool statement)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  configure_file(lock.cpp.in ${file} @ONLY)
  list(TRANSFORM ${tool} REPLACE "^FILE$" ${file} OUTPUT_VARIABLE command)
  add_test(NAME locks.${name} COMMAND ${command})
  if(ARGC GREATER 3)
    set_tests_properties(locks.${name} PROPERTIES PASS_REGULAR_EXPRESSION "error[^\n]*(${ARGV3})")
  endif()
  if(tool STREQUAL "lint" AND NOT RIGSCALE_CLANG_TIDY)
    set_tests_properties(locks.${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

set(named "const std::scoped_lock one(std_mutex); const tbb::spin_mutex::scoped_lock two(tbb_mutex)")
lock_test(named_compiles compiler "${named}")
lock_test(named_passes_lint lint "${named}")
lock_test(std_parentheses compiler "std::scoped_lock(std_mutex)" "parentheses|shadow")
lock_test(tbb_parentheses compiler "tbb::spin_mutex::scoped_lock(tbb_mutex)" "parentheses|shadow")
lock_test(std_braces lint "std::scoped_lock{std_mutex}" "bugprone-unused-raii")
lock_test(tbb_braces lint "tbb::spin_mutex::scoped_lock{tbb_mutex}" "bugprone-unused-raii")
lock_test(tbb_member lint "tbb::spin_mutex::scoped_lock(this->tbb_mutex)" "bugprone-unused-raii")
