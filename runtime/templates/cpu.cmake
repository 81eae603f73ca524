# -DNETC_ARCH=... builds for another processor. A cross compiler has no native one, and uses its default.
if(DEFINED NETC_ARCH)
  set(PROCESSOR "${NETC_ARCH}")
endif()
if(NOT (CMAKE_CROSSCOMPILING AND PROCESSOR STREQUAL "native"))
  list(APPEND KERNEL_FLAGS -march=${PROCESSOR})
endif()
set_source_files_properties(${KERNEL_SOURCES} PROPERTIES COMPILE_OPTIONS "${KERNEL_FLAGS}")

# -DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON builds for one thread.
find_package(OpenMP COMPONENTS C)
if(OpenMP_C_FOUND)
  target_link_libraries(${NAME} PRIVATE OpenMP::OpenMP_C)
endif()
