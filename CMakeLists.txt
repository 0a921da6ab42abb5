cmake_minimum_required(VERSION 3.16)

file(STRINGS include/tenon/tenon.h version REGEX "^#define TN_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(tenon VERSION ${version} LANGUAGES C)

option(TENON_TESTS "Build the test programs" OFF)
option(TENON_PYTHON "Build the Python package, which the tests imply" OFF)
option(TENON_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TENON_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)
option(TENON_FUZZ "Build the fuzzers, which need clang" OFF)
option(TENON_IMITATE_AVX512 "Build the AVX-512 kernels from portable code, to test them anywhere" OFF)
option(TENON_WERROR "Treat warnings as errors" OFF)

if(CMAKE_TOOLCHAIN_FILE)
  message(STATUS "Building for ${CMAKE_SYSTEM_NAME} on ${CMAKE_SYSTEM_PROCESSOR}")
endif()
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
find_package(Threads REQUIRED)

if(NOT CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
  message(FATAL_ERROR "Tenon needs gcc or clang; for Windows, MinGW-w64")
endif()
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wvla -Wmissing-prototypes
                    -Wno-missing-field-initializers $<$<BOOL:${TENON_WERROR}>:-Werror>)
# Nothing reads errno or the floating-point flags, and keeping them right prevents vectorising.
add_compile_options(-fno-math-errno -fno-trapping-math)
if(WIN32)
  set(foreign posix)
  add_link_options(-static)  # So that nothing needs MinGW's own DLLs.
  if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    # gcc cannot align the stack for AVX on Windows, yet uses the instructions that need that.
    add_compile_options($<$<COMPILE_LANGUAGE:C>:-Wa,-muse-unaligned-vector-move>)
  endif()
else()
  set(foreign windows)
endif()
if(TENON_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
elseif(TENON_SANITIZE_THREADS)
  add_compile_options(-fsanitize=thread)
  add_link_options(-fsanitize=thread)
endif()
if(TENON_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_compile_definitions(__SANITIZE_ADDRESS__)  # As gcc does.
endif()

# ---- The library ----

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
file(GLOB vector_kernels CONFIGURE_DEPENDS src/backends/cpu/kernels/*.c)
file(GLOB foreign_sources src/base/${foreign}/*.c)
list(REMOVE_ITEM sources ${vector_kernels} ${foreign_sources})

file(GLOB_RECURSE embedded RELATIVE ${PROJECT_SOURCE_DIR}/src CONFIGURE_DEPENDS
     src/ops/*kernel.h src/ops/program_limits.h src/backends/cuda/kernels/*.*)
list(TRANSFORM embedded PREPEND src/ OUTPUT_VARIABLE embedded_paths)
add_custom_command(
  OUTPUT embedded.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR}/src "-DFILES=${embedded}"
          -DOUTPUT=embedded.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded_paths} cmake/embed.cmake
  VERBATIM)

# The rooms, with their internal names still visible, so that tests can link against them.
add_library(tenon_objects OBJECT ${sources} ${PROJECT_BINARY_DIR}/embedded.c)
target_include_directories(tenon_objects PUBLIC include src)
target_compile_definitions(tenon_objects PRIVATE TN_BUILDING)
set(objects $<TARGET_OBJECTS:tenon_objects>)

function(add_vector_kernels isa)
  add_library(tenon_${isa} OBJECT ${vector_kernels})
  target_include_directories(tenon_${isa} PRIVATE include src)
  target_compile_options(tenon_${isa} PRIVATE -DISA=${isa} -ffp-contract=fast ${ARGN})
  set(objects ${objects} $<TARGET_OBJECTS:tenon_${isa}> PARENT_SCOPE)
endfunction()

add_vector_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_vector_kernels(avx2 -mavx2 -mfma)
  if(TENON_IMITATE_AVX512)
    target_compile_definitions(tenon_objects PRIVATE TN_IMITATE_AVX512)
    add_vector_kernels(avx512 -DTN_IMITATE_AVX512 -Wno-psabi)
  else()
    add_vector_kernels(avx512 -mavx512f -mfma)
  endif()
endif()

set(system_libraries m Threads::Threads ${CMAKE_DL_LIBS})
if(TENON_FUZZ)
  add_subdirectory(tests/fuzz)
  return()  # clang's sanitizers leave undefined symbols in a shared library.
endif()
add_library(tenon SHARED ${objects})
add_library(tenon_static STATIC ${objects})
foreach(library tenon tenon_static)
  add_library(tenon::${library} ALIAS ${library})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME tenon)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE ${system_libraries})
endforeach()
if(WIN32)
  set_target_properties(tenon PROPERTIES PREFIX "")
else()
  target_link_options(tenon PRIVATE LINKER:--no-undefined LINKER:--as-needed)
endif()
if(NOT SKBUILD)  # A wheel cannot hold links.
  # A program keeps working with every later release, so this number does not change.
  set_target_properties(tenon PROPERTIES SOVERSION 1)
endif()

# ---- Its clients ----

add_subdirectory(cli)

add_executable(classify examples/classify.c)
target_link_libraries(classify PRIVATE tenon)

add_library(prelu_plugin MODULE examples/prelu_plugin.c)
set_target_properties(prelu_plugin PROPERTIES PREFIX "")
target_include_directories(prelu_plugin PRIVATE include)

if(TENON_PYTHON OR (TENON_TESTS AND NOT CMAKE_CROSSCOMPILING))
  add_subdirectory(python)
endif()
if(TENON_TESTS)
  add_subdirectory(tests)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
