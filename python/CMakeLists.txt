# The Python package: put together in the build folder for the tests, and installed for a wheel.
cmake_minimum_required(VERSION 3.18)
find_package(Python 3.8 REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${CMAKE_CURRENT_BINARY_DIR}/tenon)

file(GLOB native_sources CONFIGURE_DEPENDS native/*.c)
add_library(tenon_python MODULE ${native_sources})
set_target_properties(tenon_python PROPERTIES PREFIX "" OUTPUT_NAME _native SUFFIX .abi3.so
                                              LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_definitions(tenon_python PRIVATE Py_LIMITED_API=0x03080000)
# A type's slots hold functions as void *.
target_compile_options(tenon_python PRIVATE -Wno-pedantic)
target_link_libraries(tenon_python PRIVATE tenon Python::Module)

if(SKBUILD)
  set_target_properties(tenon_python tenon_cli PROPERTIES INSTALL_RPATH "$ORIGIN")
  # Where pip puts the NVRTC of the extras cuda13 and cuda12. dlopen searches these too.
  set_target_properties(tenon PROPERTIES INSTALL_RPATH
                        "$ORIGIN/../nvidia/cu13/lib;$ORIGIN/../nvidia/cuda_nvrtc/lib")
  install(TARGETS tenon tenon_cli tenon_python DESTINATION tenon)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ DESTINATION tenon/include)  # For plugins and C++.
else()
  # Links, so that an edit needs no build.
  file(MAKE_DIRECTORY ${package})
  file(GLOB modules CONFIGURE_DEPENDS tenon/*.py tenon/*.pyi tenon/py.typed tenon/compat)
  foreach(path ${modules} ${PROJECT_BINARY_DIR}/tenon)
    get_filename_component(name ${path} NAME)
    file(CREATE_LINK ${path} ${package}/${name} SYMBOLIC)
  endforeach()
endif()
