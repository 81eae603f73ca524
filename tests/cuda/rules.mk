# The CUDA runtime by itself. For each precision there are two folders, such as build/cuda-bf16 for this
# machine's card and build/emulated-bf16, each with the programs `suite` and `engines`.

CUDA_HOME ?= /usr/local/cuda
HAS_CUDA = $(and $(wildcard $(CUDA_HOME)/bin/nvcc),$(wildcard $(CUDA_HOME)/include/cudnn.h /usr/include/cudnn.h /usr/include/*/cudnn.h))
CUDA_CAPABILITY ?= 90
CUDA_CARD = $(CUDA_CAPABILITY)$(if $(filter 90,$(CUDA_CAPABILITY)),a)
CUDA_PRECISIONS = f32 f64 tf32 bf16 f16
CUDA_RIG = $(wildcard $(addprefix runtime/cuda/,*.c support.cu $(foreach folder,matmul conv cudnn scatter,$(folder)/*.c $(folder)/*.cu))) \
  tests/cuda/rig.c tests/cuda/trial.cu
CUDA_SUITE = $(wildcard tests/cuda/*_test.c) tests/cuda/kernels.cu

cuda_NVCC = $(CUDA_HOME)/bin/nvcc -std=c++17 -O2 -gencode=arch=compute_$(CUDA_CARD),code=[sm_$(CUDA_CARD),compute_$(CUDA_CARD)]
cuda_CAPABILITY = $(CUDA_CAPABILITY)
cuda_LIBRARIES = -L$(CUDA_HOME)/lib64 -Wl,--disable-new-dtags,-rpath,$(CUDA_HOME)/lib64 -lcudnn -lcublasLt -lcudart
emulated_NVCC = $(BUILD)/emulator/bin/nvcc -isystem $(CUDA_HOME)/include
emulated_CAPABILITY = 80
emulated_LIBRARIES = $(BUILD)/emulator/lib/libcudart_static.a
emulated_TOOLS = $(addprefix $(BUILD)/emulator/,bin/nvcc include/emulator.h include/language.h)

# $(1) is cuda or emulated, and $(2) a precision.
define CUDA_VARIANT
$(BUILD)/$(1)-$(2)/%.o: DEFINES = -DNETC_$$(shell echo $(2) | tr a-z A-Z) -DNETC_COMPUTE_CAPABILITY=$($(1)_CAPABILITY)
$(BUILD)/$(1)-$(2)/%.o: SANITIZERS =
$(BUILD)/$(1)-$(2)/%.c.o: %.c
	@mkdir -p $$(@D)
	$$(COMPILE) -O0 $$(DEFINES) -DRIG_PRECISION='"$(2)"' -isystem $(CUDA_HOME)/include -c $$< -o $$@
$(BUILD)/$(1)-$(2)/%.cu.o: %.cu $($(1)_TOOLS)
	@mkdir -p $$(@D)
	$($(1)_NVCC) $$(DEFINES) -Iruntime -MMD -MP -c $$< -o $$@
$(BUILD)/$(1)-$(2)/suite: $(CUDA_SUITE:%=$(BUILD)/$(1)-$(2)/%.o) $(HARNESS) $(BUILD)/compiler/support/arena.o
$(BUILD)/$(1)-$(2)/engines: $(BUILD)/$(1)-$(2)/tests/cuda/engines.c.o
$(BUILD)/$(1)-$(2)/suite $(BUILD)/$(1)-$(2)/engines: $(CUDA_RIG:%=$(BUILD)/$(1)-$(2)/%.o) $(filter %.a,$($(1)_LIBRARIES))
	$$(LINK) $$(filter %.o,$$^) -o $$@ -Wl,--wrap=netc_cuda_call $($(1)_LIBRARIES) -l:libcunit.a -lstdc++ -lm -pthread
-include $(patsubst %,$(BUILD)/$(1)-$(2)/%.d,$(CUDA_RIG) $(CUDA_SUITE))
endef

$(foreach kind,cuda emulated,$(foreach precision,$(CUDA_PRECISIONS),$(eval $(call CUDA_VARIANT,$(kind),$(precision)))))

ifneq ($(HAS_CUDA),)
TEST_PROGRAMS += $(BUILD)/emulated-bf16/suite
endif
GPU_TEST_PROGRAMS += $(CUDA_PRECISIONS:%=$(BUILD)/cuda-%/suite)

$(BUILD)/tidy/tests/cuda/%: TIDY_FLAGS += -DRIG_PRECISION='"f32"'
$(BUILD)/tidy/tests/emulator/%: WARNINGS += -Wno-unused-parameter -Wno-strict-prototypes
