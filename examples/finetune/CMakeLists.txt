# cmake -B out -DNETC=$PWD/../../build/netc && cmake --build out
cmake_minimum_required(VERSION 3.18)
project(finetune LANGUAGES C CXX)

set(NET "${CMAKE_CURRENT_SOURCE_DIR}/../fashion.net" CACHE FILEPATH "The net to fine-tune")
set(NETC_OPTIONS --target cpu -D batch=32 CACHE STRING "Options of netc emit")
find_program(NETC netc REQUIRED)

# A product would rather keep the emitted folder with its sources, and need no netc to build.
execute_process(COMMAND "${NETC}" emit "${NET}" -o "${CMAKE_CURRENT_BINARY_DIR}/fashion" ${NETC_OPTIONS}
  RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "netc emit failed")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${NET}")
add_subdirectory("${CMAKE_CURRENT_BINARY_DIR}/fashion" fashion-build)

add_executable(finetune finetune.cpp)
target_compile_features(finetune PRIVATE cxx_std_17)
target_link_libraries(finetune PRIVATE netc::fashion)
