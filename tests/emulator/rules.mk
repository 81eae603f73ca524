# `make emulator` lays the emulator out as a CUDA Toolkit, which netc uses when NVCC names its compiler.

CUDA_HOME ?= /usr/local/cuda
EMULATOR = $(BUILD)/emulator
EMULATOR_COMPILER = $(EMULATOR)/bin/nvcc $(EMULATOR)/include/emulator.h $(EMULATOR)/include/language.h
EMULATOR_LIBRARIES = $(addprefix $(EMULATOR)/lib/,libcudart_static.a libcublasLt.so libcudnn.so.9)

.PHONY: emulator
emulator: $(EMULATOR_COMPILER) $(EMULATOR_LIBRARIES)

$(EMULATOR)/bin/nvcc: tests/emulator/nvcc
	@mkdir -p $(@D) && touch $@.profile
	cp $< $@

$(EMULATOR)/include/%.h: tests/emulator/%.h
	@mkdir -p $(@D)
	cp $< $@

# Sanitizers cannot follow a change of stacks.
$(BUILD)/tests/emulator/%.o: SANITIZERS =
$(BUILD)/tests/emulator/%.o: OWN_FLAGS += -fPIC -isystem $(CUDA_HOME)/include -Wno-unused-parameter -Wno-strict-prototypes

$(EMULATOR)/lib/libcudart_static.a: $(call objects,tests/emulator/*.c)

# The archive has their functions too, so these are linker scripts that name it.
$(filter-out %.a,$(EMULATOR_LIBRARIES)):
	@mkdir -p $(@D)
	echo 'INPUT("$(abspath $(@D))/libcudart_static.a")' >$@

test-programs: $(if $(wildcard $(CUDA_HOME)/bin/nvcc),emulator)
