# Without TENON_FUZZ these are only compiled, which keeps them in step with the library.
add_library(fuzz_support OBJECT bounds.c caffe.c exercise.c mutate.c)
target_link_libraries(fuzz_support PUBLIC tenon_objects)

foreach(name onnx engine npy prototxt caffemodel)
  if(TENON_FUZZ)
    add_executable(fuzz_${name} ${name}.c ${objects})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer
                        LINKER:--wrap=calloc,--wrap=posix_memalign,--wrap=tn_pool_run)
  else()
    add_library(fuzz_${name} OBJECT ${name}.c)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support ${system_libraries})
endforeach()
if(TENON_FUZZ)
  target_sources(fuzz_npy PRIVATE ../../cli/npy.c ../../cli/console.c ../../cli/files.c
                                  ../../cli/array.c ../../cli/memory.c ../../cli/posix/system.c)
endif()
