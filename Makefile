BUILD ?= build
CFLAGS ?= -O2 -g
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
INCLUDES = -Icompiler -Iruntime -I$(BUILD) -D_GNU_SOURCE

COMPILER = $(patsubst %.c,$(BUILD)/%.o,$(wildcard compiler/*/*.c))
UNIT_TESTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))

$(BUILD)/unit-tests: $(UNIT_TESTS) $(COMPILER)
	$(CC) $(CFLAGS) $^ -o $@ -lcunit -lm

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) -std=c11 $(CFLAGS) $(WARNINGS) $(INCLUDES) -MMD -MP -c $< -o $@

-include $(COMPILER:.o=.d) $(UNIT_TESTS:.o=.d)
