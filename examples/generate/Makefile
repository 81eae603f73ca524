# Builds `generate`, for weights that ../charlstm.net has trained: make NETC=../../build/netc
# DEFINES repeats any -D that changed the sizes of those weights.

NETC ?= netc

generate: generate.c writer/libwriter.a
	$(CC) -O2 $(CFLAGS) -Iwriter $^ -o $@ $$($(MAKE) -s --no-print-directory -C writer libs)

writer/libwriter.a: writer.net ../charlstm.net
	$(NETC) emit writer.net -o writer --target cpu --inference $(DEFINES)
	$(MAKE) -C writer

clean:
	rm -rf generate writer
