# make fuzz-net and fuzz-onnx run libFuzzer on the compiler, and fuzz-csv, fuzz-npy, fuzz-idx, fuzz-safetensors and
# fuzz-image on a reader. They need clang. What they find lands in $(BUILD)/fuzz.

FUZZ_SECONDS ?= 600
FUZZ_BUILD = $(BUILD)/fuzz
FUZZ_READERS = csv npy idx safetensors image

SEEDS_net = examples tests/e2e/nets
SEEDS_onnx = /usr/share/libonnx-testdata/data/pytorch-converted /usr/share/libonnx-testdata/data/node
fuzz_seeds = $(or $(SEEDS_$(1)),$(wildcard tests/data/$(1)),tests/data/array)

$(BUILD)/tests/fuzz/onnx_fuzz.o: | $(ONNX_SCHEMA).h
$(BUILD)/net-fuzzer $(BUILD)/onnx-fuzzer: $(BUILD)/%-fuzzer: $(BUILD)/tests/fuzz/%_fuzz.o $(COMPILER)
	$(LINK) -fsanitize=fuzzer $^ -o $@ -lm

$(FUZZ_READERS:%=$(BUILD)/%-fuzzer): $(BUILD)/%-fuzzer: tests/fuzz/readers_fuzz.c $(SUPPORT)/libapp.a $(READERS)
	$(COMPILE) -fsanitize=fuzzer -DREADER=read_$*_bytes $(filter-out %.h,$^) -o $@ -lm

$(addprefix fuzz-,net onnx $(FUZZ_READERS)): fuzz-%:
	@$(MAKE_ON_ALL_CORES) -s BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='-O1 -g1' SANITIZE=fuzzer-no-link,address,undefined \
	  $(FUZZ_BUILD)/$*-fuzzer
	@mkdir -p $(FUZZ_BUILD)/$*
	$(FUZZ_BUILD)/$*-fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=30 -artifact_prefix=$(FUZZ_BUILD)/$*- \
	  $(FUZZ_BUILD)/$* $(call fuzz_seeds,$*)
