# The library is static, or shared under BUILD_SHARED_LIBS.
add_library(${NAME} ${HOST_SOURCES} ${KERNEL_SOURCES})
add_library(netc::${NAME} ALIAS ${NAME})
target_include_directories(${NAME} INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(${NAME} PRIVATE -lm)
set_source_files_properties(${HOST_SOURCES} PROPERTIES COMPILE_OPTIONS "${HOST_FLAGS}")

if(WEIGHTS)
  set(WEIGHTS "${CMAKE_CURRENT_SOURCE_DIR}/${WEIGHTS}")
  set_source_files_properties(netc_weights.c PROPERTIES
    COMPILE_DEFINITIONS "NETC_WEIGHTS_PATH=\"${WEIGHTS}\"" OBJECT_DEPENDS "${WEIGHTS}")
endif()

# netc_load and netc_save need Jansson, and are left out where it is absent.
find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY jansson)
if(JANSSON_INCLUDE_DIR AND JANSSON_LIBRARY)
  target_sources(${NAME} PRIVATE ${FILE_SOURCES})
  set_source_files_properties(${FILE_SOURCES} PROPERTIES
    COMPILE_OPTIONS "${FILE_FLAGS}" INCLUDE_DIRECTORIES "${JANSSON_INCLUDE_DIR}")
  target_link_libraries(${NAME} PRIVATE "${JANSSON_LIBRARY}")
endif()
