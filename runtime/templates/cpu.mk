# `make OPENMP=` builds for one thread, and `make ARCH=-march=...` for another processor. A cross compiler
# has no native one, and uses its default.
OPENMP := $(if $(call accepted,-fopenmp -include omp.h),-fopenmp)
ARCH := $(if $(filter native,$(PROCESSOR)),$(call accepted,-march=native),-march=$(PROCESSOR))
LIBS = -lm $(OPENMP)

$(KERNEL_SOURCES:%=objects/%.o): UNIT_FLAGS = $(KERNEL_FLAGS) $(ARCH) $(OPENMP)
