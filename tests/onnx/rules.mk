# ONNX's own test cases. `make test` runs a sample of them, and `make test-onnx` all.

TEST_PROGRAMS += $(BUILD)/onnx-tests
$(call objects,tests/onnx/*.c tests/unit/front_manual_test.c): | $(ONNX_SCHEMA).h
$(BUILD)/onnx-tests: $(call objects,tests/onnx/*.c tests/e2e/harness.c) $(HARNESS) $(COMPILER) | $(SUPPORT)/runtime
	$(LINK) $^ -o $@ $(TEST_LIBRARIES)

.PHONY: test-onnx
test-onnx:
	@.ci/install $(TOOLS) test
	@$(MAKE_ON_ALL_CORES) -s $(BUILD)/onnx-tests
	@NETC_ALL_ONNX_CASES=1 $(BUILD)/onnx-tests conformance
