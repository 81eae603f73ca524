# Set CUDA_HOME, or CUDNN_HOME, where they are not found.
CUDA_HOME ?= $(or $(patsubst %/bin/nvcc,%,$(realpath $(shell command -v nvcc))),/usr/local/cuda)
NVCC ?= $(CUDA_HOME)/bin/nvcc
OBJCOPY ?= objcopy
HOMES = $(CUDNN_HOME) $(filter-out /usr,$(CUDA_HOME))
HEADERS = $(addprefix -isystem ,$(HOMES:=/include))
HOST_FLAGS += $(HEADERS)
LIBS = $(addprefix -L,$(wildcard $(HOMES:=/lib64) $(HOMES:=/lib))) $(NVIDIA_LIBRARIES:%=-l%) -lcudart_static \
  -lstdc++ -ldl -lrt -lm -pthread

# nvcc exports each kernel's stub, and what unnamed namespaces hold, though no other file needs them.
objects/%.cu.o: %.cu Makefile
	@mkdir -p $(@D)
	$(NVCC) $(KERNEL_FLAGS) $(HEADERS) $(NVCCFLAGS) -MMD -MP -c $< -o $@
	$(OBJCOPY) --wildcard -L '_Z*__device_stub__*' -L '_ZN*_GLOBAL__N_*' $@
