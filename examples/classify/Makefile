# Builds `classify` with the weights that `make demo` has trained: make NETC=../../build/netc

NETC ?= netc
NET ?= ../fashion.net
TRAINED ?= ../../build/fashion.safetensors

classify: classify.c fashion/libfashion.a
	$(CC) -O2 $(CFLAGS) -Ifashion $^ -o $@ -lm -fopenmp

fashion/libfashion.a: $(NET) $(TRAINED)
	$(NETC) emit $(NET) -o fashion --target cpu --inference --weights $(TRAINED) -D batch=1
	$(MAKE) -C fashion JANSSON=

clean:
	rm -rf classify fashion
