# make fuzz-csv, and likewise npy, idx, safetensors and image, runs libFuzzer on one reader. It needs clang.

FUZZ_SECONDS ?= 600
FUZZ_READERS = $(BUILD)/fuzz-readers
FUZZED_SOURCES = $(filter-out %/weights.c,$(wildcard runtime/io/*.c))
FUZZED_OBJECTS = $(FUZZED_SOURCES:%.c=$(FUZZ_READERS)/%.o)
FUZZ_COMPILE = clang $(LANGUAGE) -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all

$(FUZZ_READERS)/%.o: %.c $(wildcard runtime/io/*.h)
	@mkdir -p $(@D)
	$(FUZZ_COMPILE) -c $< -o $@

$(FUZZ_READERS)/%-fuzzer: tests/readers/readers_fuzz.c tests/readers/readers.h $(FUZZED_OBJECTS) $(READERS)
	$(FUZZ_COMPILE) -DREADER=read_$*_bytes $(filter-out %.h,$^) -o $@ -lm

.SECONDARY: $(FUZZED_OBJECTS)
.PRECIOUS: $(FUZZ_READERS)/%-fuzzer

$(addprefix fuzz-,csv npy idx safetensors image): fuzz-%: $(FUZZ_READERS)/%-fuzzer
	@mkdir -p $(FUZZ_READERS)/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=10 -artifact_prefix=$(FUZZ_READERS)/$*- $(FUZZ_READERS)/$* \
	  $(or $(wildcard tests/data/$*),tests/data/array)
