# The net trains on several processes: see runtime/mpi/join.h. Link its programs with mpicc too.
MPICC ?= mpicc
CC = $(MPICC)
