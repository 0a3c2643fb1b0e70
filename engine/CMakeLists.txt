find_package(TBB REQUIRED)
find_package(hwy REQUIRED)

rigscale_library(rigscale_graph DIRS graph USES fmt::fmt PkgConfig::xxhash)
rigscale_library(rigscale_compile DIRS compile USES rigscale_graph)
rigscale_library(rigscale_eval DIRS eval eval/schedulers USES rigscale_compile TBB::tbb)

rigscale_library(rigscale_nodes DIRS nodes nodes/motion nodes/deform nodes/effects
                 USES rigscale_graph hwy::hwy)
# Kernels are built for AVX-512, AVX2 and SSE4, or NEON. SVE vectors cannot be struct members.
target_compile_definitions(rigscale_nodes PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
