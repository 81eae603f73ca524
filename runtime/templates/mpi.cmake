# The net trains on several processes: see runtime/mpi/join.h.
find_package(MPI REQUIRED COMPONENTS C)
target_link_libraries(${NAME} PUBLIC MPI::MPI_C)
if(nccl IN_LIST NVIDIA_LIBRARIES)
  find_path(NCCL_INCLUDE_DIR nccl.h REQUIRED HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(NCCL_LIBRARY NAMES nccl libnccl.so.2 REQUIRED HINTS ${CUDAToolkit_LIBRARY_DIR})
  target_include_directories(${NAME} SYSTEM PRIVATE "${NCCL_INCLUDE_DIR}")
  target_link_libraries(${NAME} PRIVATE "${NCCL_LIBRARY}")
endif()
