add_library(pretend_pmu MODULE pretend_pmu.c)
target_link_libraries(pretend_pmu PRIVATE ${CMAKE_DL_LIBS})
