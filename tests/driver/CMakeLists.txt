# Each is a libcuda.so.1 or an nvcuda.dll in a folder of its own. It also serves as NVRTC.
function(add_driver folder)
  add_library(${folder} SHARED devices.c memory.c nvrtc.c state.c work.c)
  set_target_properties(${folder} PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  target_include_directories(${folder} PRIVATE ../../include ../../src INTERFACE .)
  target_compile_options(${folder} PRIVATE -Wno-unused-parameter)
  if(WIN32)
    set_target_properties(${folder} PROPERTIES PREFIX nv
      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder} ARCHIVE_OUTPUT_NAME ${folder})
  else()
    target_link_options(${folder} PRIVATE LINKER:-Bsymbolic)
  endif()
  target_link_libraries(${folder} PRIVATE Threads::Threads)
endfunction()

add_driver(stand_in)
add_driver(stand_in_incomplete)
target_compile_definitions(stand_in_incomplete PRIVATE cuLaunchKernelEx=withheld)
