# The unit tests build runtime/cpu for the oldest processor, in single precision. These programs run the same
# tests on this machine's own vectors, in both precisions.

CPU_SUITE = $(filter-out %/device.c %/transfer.c,$(wildcard runtime/cpu/*.c)) tests/unit/cpu_library_test.c tests/unit/cpu_scan_test.c

define CPU_VARIANT
TEST_PROGRAMS += $(BUILD)/cpu-$(1)-tests
$(BUILD)/cpu-$(1)-tests: $(CPU_SUITE:%.c=$(BUILD)/cpu-$(1)/%.o) $(HARNESS) $(BUILD)/compiler/support/arena.o
	$$(LINK) $$^ -o $$@ $$(TEST_LIBRARIES)
$(BUILD)/cpu-$(1)/%.o: %.c
	@mkdir -p $$(@D)
	$$(COMPILE) -DNETC_$(1) -march=native -fopenmp -c $$< -o $$@
-include $(CPU_SUITE:%.c=$(BUILD)/cpu-$(1)/%.d)
endef

$(foreach precision,F32 F64,$(eval $(call CPU_VARIANT,$(precision))))
