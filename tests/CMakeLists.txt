# The tests link the rooms directly, so they can reach below the public API.
add_library(tenon_rooms STATIC ${objects})
target_include_directories(tenon_rooms PUBLIC ../include ../src)
target_link_libraries(tenon_rooms PUBLIC ${system_libraries})

add_executable(differential differential.c)
target_link_libraries(differential PRIVATE tenon_rooms)

add_executable(half_cpu half_cpu.c)
target_link_libraries(half_cpu PRIVATE tenon_rooms)

add_executable(branches branches.c)
target_link_libraries(branches PRIVATE tenon_rooms)

add_executable(internals internals.c)
target_link_libraries(internals PRIVATE tenon_rooms)

add_executable(vectors vectors.c)
target_link_libraries(vectors PRIVATE tenon_rooms)

add_executable(operators operators.c)
target_link_libraries(operators PRIVATE tenon_rooms)

add_library(sample_plugins MODULE plugins/samples.c)
set_target_properties(sample_plugins PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(sample_plugins PRIVATE ../include)
target_link_libraries(sample_plugins PRIVATE ${CMAKE_DL_LIBS})

file(GLOB api_sources CONFIGURE_DEPENDS api/*.c)
add_executable(api_tests ${api_sources} plugins/samples.c)
target_link_libraries(api_tests PRIVATE tenon Threads::Threads ${CMAKE_DL_LIBS})

add_subdirectory(driver)

# Calls of these functions from the rooms go through the tests, which count them and fail them.
set(diverted malloc calloc posix_memalign free write fsync close rename)
list(TRANSFORM diverted PREPEND LINKER:--wrap=)
file(GLOB stress_sources CONFIGURE_DEPENDS stress/*.c)
add_executable(stress ${stress_sources} api/check.c plugins/samples.c)
target_link_libraries(stress PRIVATE tenon_rooms)
target_link_options(stress PRIVATE ${diverted})

add_executable(bench_start ../bench/start.c)
target_link_libraries(bench_start PRIVATE tenon_rooms)

add_executable(bench_checks ../bench/checks.c)
target_link_libraries(bench_checks PRIVATE tenon_rooms)

add_executable(bench_profile ../bench/profile.c)
target_link_libraries(bench_profile PRIVATE tenon_rooms)
