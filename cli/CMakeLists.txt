file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB foreign_sources ${foreign}/*.c)
list(REMOVE_ITEM sources ${foreign_sources})
add_executable(tenon_cli ${sources})
set_target_properties(tenon_cli PROPERTIES OUTPUT_NAME tenon)
target_link_libraries(tenon_cli PRIVATE tenon m Threads::Threads)  # MinGW has its clocks there.
if(WIN32)
  enable_language(RC)
  target_sources(tenon_cli PRIVATE windows/tenon.rc)
endif()

# stb is only headers, so the host's serve a cross build too.
find_path(TENON_STB stb_image.h PATH_SUFFIXES stb HINTS /usr/include/stb NO_CMAKE_FIND_ROOT_PATH
          DOC "The folder of stb_image.h and stb_image_write.h")
if(TENON_STB)
  target_include_directories(tenon_cli SYSTEM PRIVATE ${TENON_STB})
  # stb shifts into the sign bit, and lets a damaged picture's sums wrap round.
  set_source_files_properties(pictures/codec.c PROPERTIES COMPILE_DEFINITIONS HAS_STB
                              COMPILE_OPTIONS "-fwrapv;-fno-sanitize=shift")
else()
  message(WARNING "stb_image.h was not found (Debian's libstb-dev), so tenon will take no pictures")
endif()
