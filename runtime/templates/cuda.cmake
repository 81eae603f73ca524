# Set CUDAToolkit_ROOT, or CUDNN_HOME, where they are not found. The flags above name the architecture.
find_package(CUDAToolkit REQUIRED)
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
endif()
set(CMAKE_CUDA_ARCHITECTURES OFF)
enable_language(CUDA)
set_target_properties(${NAME} PROPERTIES CUDA_ARCHITECTURES OFF CUDA_RUNTIME_LIBRARY None)
set_source_files_properties(${KERNEL_SOURCES} PROPERTIES COMPILE_OPTIONS "${KERNEL_FLAGS}")
target_link_libraries(${NAME} PRIVATE CUDA::cudart_static -lstdc++)

# nvcc exports each kernel's stub, and what unnamed namespaces hold, though no other file needs them.
if(NOT BUILD_SHARED_LIBS AND CMAKE_OBJCOPY)
  add_custom_command(TARGET ${NAME} POST_BUILD VERBATIM
    COMMAND "${CMAKE_OBJCOPY}" --wildcard -L "_Z*__device_stub__*" -L "_ZN*_GLOBAL__N_*" "$<TARGET_FILE:${NAME}>")
endif()

if(cublasLt IN_LIST NVIDIA_LIBRARIES)
  target_link_libraries(${NAME} PRIVATE CUDA::cublasLt)
endif()
if(cudnn IN_LIST NVIDIA_LIBRARIES)
  find_path(CUDNN_INCLUDE_DIR cudnn.h REQUIRED
    HINTS ${CUDNN_HOME} $ENV{CUDNN_HOME} ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
  find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 REQUIRED
    HINTS ${CUDNN_HOME} $ENV{CUDNN_HOME} ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib64 lib)
  target_include_directories(${NAME} SYSTEM PRIVATE "${CUDNN_INCLUDE_DIR}")
  target_link_libraries(${NAME} PRIVATE "${CUDNN_LIBRARY}")
endif()
