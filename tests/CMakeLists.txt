# Most tests link the static library, in which they can reach below the public API.
add_library(tenon_rooms INTERFACE)
target_include_directories(tenon_rooms INTERFACE ../src)
target_link_libraries(tenon_rooms INTERFACE tenon_static)

foreach(name differential half_cpu branches internals vectors operators)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE tenon_rooms)
endforeach()

foreach(name start checks older)
  add_executable(bench_${name} ../bench/${name}.c)
  target_link_libraries(bench_${name} PRIVATE tenon_rooms)
endforeach()

add_library(sample_plugins MODULE plugins/samples.c)
add_library(nvtx_listener MODULE nvtx_listener.c)
set_target_properties(sample_plugins nvtx_listener PROPERTIES
                      PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(sample_plugins PRIVATE ../include)
target_include_directories(nvtx_listener PRIVATE ../include)
target_link_libraries(sample_plugins PRIVATE ${CMAKE_DL_LIBS})

file(GLOB api_sources CONFIGURE_DEPENDS api/*.c)
if(WIN32)
  list(FILTER api_sources EXCLUDE REGEX /fork.c$)
endif()
add_executable(api_tests ${api_sources} plugins/samples.c)
target_link_libraries(api_tests PRIVATE tenon Threads::Threads ${CMAKE_DL_LIBS})

add_subdirectory(driver)

if(WIN32)
  return()  # The rest needs fork and signals.
endif()
add_subdirectory(fuzz)

# Calls of these functions from the rooms go through the tests, which count them and fail them.
set(diverted malloc calloc posix_memalign free write fsync close rename)
list(TRANSFORM diverted PREPEND LINKER:--wrap=)
file(GLOB stress_sources CONFIGURE_DEPENDS stress/*.c)
add_executable(stress ${stress_sources} api/check.c plugins/samples.c)
target_link_libraries(stress PRIVATE tenon_rooms)
target_link_options(stress PRIVATE ${diverted})
