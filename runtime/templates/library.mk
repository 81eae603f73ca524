# Gives the flags where the compiler accepts them.
accepted = $(shell $(CC) $(CPPFLAGS) $(1) -fsyntax-only -x c /dev/null 2>/dev/null && echo $(1))

# netc_load and netc_save need Jansson. `make JANSSON=` leaves them out even where it is installed.
JANSSON := $(if $(call accepted,-include jansson.h),-ljansson)

OBJECTS = $(patsubst %,objects/%.o,$(KERNEL_SOURCES) $(HOST_SOURCES) $(if $(JANSSON),$(FILE_SOURCES)))

.PHONY: static shared libs clean
.DELETE_ON_ERROR:
.SUFFIXES:

lib$(NAME).a: $(OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

static: lib$(NAME).a
shared: lib$(NAME).so

lib$(NAME).so: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$@ $^ -o $@ $(JANSSON) $(LIBS)

# Prints what a program links after lib$(NAME).a.
libs:
	@echo $(JANSSON) $(LIBS)

clean:
	rm -rf objects lib$(NAME).a lib$(NAME).so

$(HOST_SOURCES:%=objects/%.o): UNIT_FLAGS = $(HOST_FLAGS)
$(FILE_SOURCES:%=objects/%.o): UNIT_FLAGS = $(FILE_FLAGS)
objects/netc_weights.c.o: $(WEIGHTS)

objects/%.c.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(UNIT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

-include $(OBJECTS:.o=.d)
