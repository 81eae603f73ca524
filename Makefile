# make            builds build/netc; it needs no GPU and no CUDA Toolkit
# make demo       trains a convnet on Fashion-MNIST
# make test       runs the tests that need no GPU; make test-gpu runs the others
# make test-onnx  imports and runs all of ONNX's own test cases
# make golden     rewrites the expected files under tests/golden
# make lint       checks the format, and runs clang-tidy
# make install    installs under PREFIX; make dist and make deb make a source archive and a package
#
# BUILD=folder builds elsewhere, and SANITIZE=address,undefined builds with sanitizers.

VERSION = 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
LANGUAGE = -std=c11 -D_GNU_SOURCE -DNETC_VERSION='"$(VERSION)"' -Icompiler -Iruntime -Itests -I$(BUILD)
SANITIZERS = $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZERS) $(OWN_FLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(SANITIZERS) $(LDFLAGS)

# Runs make again, on all cores unless -j was given.
MAKE_ON_ALL_CORES = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))

objects = $(patsubst %.c,$(BUILD)/%.o,$(wildcard $(1)))

.PHONY: all demo test test-gpu test-programs golden lint format install uninstall dist deb clean
.DELETE_ON_ERROR:
.SUFFIXES:

# ---- The compiler, and the support files that it finds beside itself

SUPPORT = $(BUILD)/lib/netc
READERS = $(patsubst %,$(SUPPORT)/lib%.a,png jpeg csv utf8proc jansson z)
RUNTIME_SOURCES = $(shell find runtime)
GRAMMAR = $(patsubst %,$(BUILD)/%.o,$(basename $(wildcard grammar/*.y grammar/*.l)))
GRAMMAR_HEADERS = $(GRAMMAR:.o=.h)
ONNX_PROTO ?= /usr/include/onnx/onnx.proto
ONNX_SCHEMA = $(BUILD)/onnx/onnx.pb-c
PROTOBUF = $(BUILD)/libprotobuf-c.a
COMPILER = $(BUILD)/libcompiler.a $(SUPPORT)/libapp.a $(READERS) $(PROTOBUF)

all: $(BUILD)/netc

$(BUILD)/netc: $(BUILD)/compiler/main.o $(COMPILER) | $(SUPPORT)/runtime
	$(LINK) $^ -o $@ -lm

$(BUILD)/libcompiler.a: $(call objects,compiler/*/*.c) $(GRAMMAR) $(ONNX_SCHEMA).o
$(SUPPORT)/libapp.a: $(call objects,runtime/io/*.c runtime/app/*.c)
$(BUILD)/libruntime.a: $(call objects,runtime/core/*.c runtime/cpu/*.c)

$(BUILD)/%.a:
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcs $@ $^

$(READERS) $(PROTOBUF):
	@mkdir -p $(@D)
	cp "$$($(CC) -print-file-name=$(@F))" $@

$(SUPPORT)/runtime: $(RUNTIME_SOURCES)
	@mkdir -p $(@D) && rm -rf $@
	cp -R runtime $@

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c $< -o $@

$(BUILD)/runtime/%.o: OWN_FLAGS += -fPIC
$(BUILD)/runtime/cpu/%.o: OWN_FLAGS += -fopenmp

$(GRAMMAR) $(ONNX_SCHEMA).o: %.o: %.c
	$(COMPILE) -c $< -o $@

# A source archive brings the parser with it, and needs neither flex nor bison.
ifneq ($(wildcard grammar/generated),)
TOOLS = build
$(GRAMMAR:.o=.c) $(GRAMMAR_HEADERS): $(BUILD)/grammar/%: grammar/generated/%
	@mkdir -p $(@D)
	cp $< $@
else
TOOLS = build grammar
$(BUILD)/grammar/%.c $(BUILD)/grammar/%.h: grammar/%.y
	@mkdir -p $(@D)
	bison -Wall -Werror --defines=$(@D)/$*.h -o $(@D)/$*.c $<

$(BUILD)/grammar/%.c $(BUILD)/grammar/%.h: grammar/%.l
	@mkdir -p $(@D)
	flex --header-file=$(@D)/$*.h -o $(@D)/$*.c $<
endif

$(GRAMMAR) $(call objects,compiler/front/*.c): | $(GRAMMAR_HEADERS)
$(call objects,compiler/onnx/*.c): | $(ONNX_SCHEMA).h
.SECONDARY: $(GRAMMAR:.o=.c)

$(BUILD)/%.pb-c.c $(BUILD)/%.pb-c.h: $(ONNX_PROTO)
	@mkdir -p $(@D)
	protoc-c --proto_path=$(<D) --c_out=$(@D) $(<F)

# ---- The demonstration

FASHION = /usr/share/datasets/fashion-mnist
fashion = image=$(FASHION)/$(1)-images-idx3-ubyte.gz label=$(FASHION)/$(1)-labels-idx1-ubyte.gz

demo:
	@.ci/install $(TOOLS) demo
	@$(MAKE_ON_ALL_CORES) -s all
	$(BUILD)/netc build examples/fashion.net --precision bf16 -o $(BUILD)/fashion
	$(BUILD)/fashion train $(call fashion,train) --epochs 2 --save $(BUILD)/fashion.safetensors
	$(BUILD)/fashion eval $(call fashion,t10k) --weights $(BUILD)/fashion.safetensors

# ---- Tests. Each program ends with a line of counts, which tests/run adds up.

HARNESS = $(BUILD)/tests/unit/harness.o
TEST_LIBRARIES = -l:libcunit.a -fopenmp -ldl -lm
TEST_PROGRAMS = $(BUILD)/unit-tests $(if $(wildcard tests/e2e/*_test.c),$(BUILD)/e2e-tests)
TEST_SCRIPTS = $(wildcard tests/*/*_test.sh)
RUN_TESTS = BUILD=$(BUILD) NETC_CFLAGS='$(if $(SANITIZE),$(SANITIZERS) -O1)' tests/run

$(BUILD)/unit-tests: $(call objects,tests/unit/*.c) $(BUILD)/libruntime.a $(COMPILER)
	$(LINK) $(filter %.o,$^) -o $@ -Wl,--start-group $(filter %.a,$^) -Wl,--end-group $(TEST_LIBRARIES)

$(BUILD)/e2e-tests: $(call objects,tests/e2e/*.c) $(HARNESS) $(COMPILER) | $(SUPPORT)/runtime
	$(LINK) $^ -o $@ $(TEST_LIBRARIES)

# A folder of tests with rules of its own adds to TEST_PROGRAMS.
-include $(wildcard tests/*/rules.mk)

test-programs: all $(TEST_PROGRAMS)

test:
	@.ci/install $(TOOLS) test
	@$(MAKE_ON_ALL_CORES) -s test-programs
	@$(RUN_TESTS) $(TEST_PROGRAMS) $(TEST_SCRIPTS)

test-gpu:
	@.ci/install $(TOOLS) test
	@$(MAKE_ON_ALL_CORES) -s test-programs $(GPU_TEST_PROGRAMS)
	@NETC_TEST_TARGET=cuda $(RUN_TESTS) $(BUILD)/e2e-tests $(GPU_TEST_PROGRAMS) tests/library/cuda_test.sh

golden: all
	BUILD=$(BUILD) NETC_WRITE_GOLDEN=1 tests/commands/golden_test.sh

# ---- Format and static analysis

OUR_CODE = $(shell find $(wildcard compiler runtime tests examples) -path tests/golden -prune -o -type f \
  \( -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' -o -name '*.cpp' \) -print)
CUDA_HEADERS = $(dir $(wildcard $(or $(CUDA_HOME),/usr/local/cuda)/include/cuda_runtime_api.h))
CUDA_CODE = runtime/cuda/% tests/cuda/% tests/emulator/% runtime/mpi/cuda.c tests/library/gpu.c
TIDY_CODE = $(filter-out $(if $(CUDA_HEADERS),,$(CUDA_CODE)),$(filter %.c,$(OUR_CODE)))
TIDY_FLAGS = $(LANGUAGE) $(addprefix -isystem ,$(CUDA_HEADERS) $(EMITTED) $(shell mpicc -showme:incdirs))

# Programs that embed a net need its header.
EMBEDDED_NETS = examples/fashion.net examples/generate/writer.net tests/library/tiny.net
EMITTED = $(EMBEDDED_NETS:%.net=$(BUILD)/tidy/emitted/%)
$(patsubst %,$(BUILD)/tidy/%.ok,$(filter examples/% tests/library/%,$(TIDY_CODE))): | $(EMITTED)
$(BUILD)/tidy/emitted/%: %.net $(BUILD)/netc
	@$(BUILD)/netc emit $< -o $@ --target cpu && touch $@

lint: $(TIDY_CODE:%=$(BUILD)/tidy/%.ok)
	@clang-format --dry-run -Werror $(OUR_CODE)

$(BUILD)/tidy/runtime/cuda/%: TIDY_FLAGS += -DNETC_COMPUTE_CAPABILITY=90
$(BUILD)/tidy/%.ok: % .clang-tidy | $(GRAMMAR_HEADERS) $(ONNX_SCHEMA).h
	@mkdir -p $(@D)
	@$(CC) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) $(WARNINGS) -fno-caret-diagnostics
	@touch $@

format:
	clang-format -i $(OUR_CODE)

# ---- Installation. The installed tree can be moved: bin/netc finds lib/netc by a relative path.

PREFIX ?= /usr/local
ROOT = $(DESTDIR)$(PREFIX)
OUT = $(BUILD)
RELEASE = netc-$(VERSION)
SOURCES = Makefile README.md CHANGELOG.md .ci .clang-format .clang-tidy compiler docs examples grammar runtime tests

install: all
	rm -rf "$(ROOT)/lib/netc" "$(ROOT)/share/doc/netc"
	umask 022 && mkdir -p "$(ROOT)/bin" "$(ROOT)/lib" "$(ROOT)/share/man/man1" "$(ROOT)/share/doc/netc"
	install -m 755 $(BUILD)/netc "$(ROOT)/bin"
	install -m 644 docs/netc.1 "$(ROOT)/share/man/man1"
	cp -R $(SUPPORT) "$(ROOT)/lib"
	cp -R README.md CHANGELOG.md docs examples "$(ROOT)/share/doc/netc"
	chmod -R u+w,a+rX,go-w "$(ROOT)/lib/netc" "$(ROOT)/share/doc/netc"

uninstall:
	rm -rf "$(ROOT)/bin/netc" "$(ROOT)/lib/netc" "$(ROOT)/share/man/man1/netc.1" "$(ROOT)/share/doc/netc"

# In a checkout, only what git tracks goes in.
dist: $(GRAMMAR:.o=.c) $(GRAMMAR_HEADERS)
	rm -rf $(BUILD)/$(RELEASE) && mkdir -p $(BUILD)/$(RELEASE)/grammar/generated
	$(if $(and $(wildcard .git),$(shell command -v git)),git ls-files -z,find $(SOURCES) -type f -print0) | \
	  xargs -0 cp --parents -t $(BUILD)/$(RELEASE)
	cp $^ $(BUILD)/$(RELEASE)/grammar/generated
	tar -C $(BUILD) --sort=name --owner=0 --group=0 --numeric-owner -czf "$(OUT)/$(RELEASE).tar.gz" $(RELEASE)
	rm -rf $(BUILD)/$(RELEASE)

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) -s -o all install DESTDIR=$(BUILD)/deb PREFIX=/usr
	.ci/package $(BUILD)/deb $(VERSION) "$(OUT)"

clean:
	rm -rf $(BUILD)

-include $(wildcard $(addprefix $(BUILD)/,*/*.d */*/*.d tidy/*/*.d tidy/*/*/*.d tidy/*/*/*/*.d))
