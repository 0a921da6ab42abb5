# Defines tenon::tenon, the shared library, and tenon::tenon_static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/tenon-targets.cmake)
