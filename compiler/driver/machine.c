#include "driver/machine.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "driver/process.h"

const char *environment_variable(const char *name, const char *otherwise) {
  const char *value = getenv(name);
  return value && *value ? value : otherwise;
}

const char *temporary_folder(void) {
  return environment_variable("TMPDIR", "/tmp");
}

const char *find_support(Arena *arena, Diagnostics *diagnostics) {
  const char *self = absolute_path(arena, "/proc/self/exe"), *folder = folder_of(arena, self ? self : ".");
  const char *places[] = {"lib/netc", "../lib/netc"}; // in the build's folder, and installed
  for (int at = 0; at < COUNT_OF(places); at++) {
    const char *support = absolute_path(arena, join_path(arena, folder, places[at]));
    if (support && access(join_path(arena, support, "runtime/core/api.h"), R_OK) == 0)
      return support;
  }
  report_error(diagnostics, (Span){0}, "netc's runtime is neither in %s/%s nor in %s/%s", folder, places[0],
               folder, places[1]);
  return NULL;
}

// The driver is opened at run time, so that netc builds and runs without it.
static int ask_driver(void) {
  enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 }; // of CUdevice_attribute
  void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (!driver)
    return 0;
  int (*start)(unsigned) = (int (*)(unsigned))dlsym(driver, "cuInit");
  int (*get_device)(int *, int) = (int (*)(int *, int))dlsym(driver, "cuDeviceGet");
  int (*get_attribute)(int *, int, int) = (int (*)(int *, int, int))dlsym(driver, "cuDeviceGetAttribute");
  int device, major, minor;
  if (!start || !get_device || !get_attribute || start(0) || get_device(&device, 0) ||
      get_attribute(&major, CAPABILITY_MAJOR, device) || get_attribute(&minor, CAPABILITY_MINOR, device))
    return 0;
  return 10 * major + minor;
}

int find_compute_capability(void) {
  static int capability = -1;
  if (capability < 0)
    capability = ask_driver();
  return capability;
}

static void add_variables(Arena *arena, TextList *values, const char *first, const char *second) {
  for (const char *name = first; name; name = name == first ? second : NULL) {
    const char *value = environment_variable(name, NULL);
    if (value)
      PUSH(arena, *values, value);
  }
}

const char *find_nvcc(Arena *arena) {
  const char *chosen = environment_variable("NVCC", NULL);
  if (chosen)
    return find_program(arena, chosen);
  TextList homes = {0};
  add_variables(arena, &homes, "CUDA_HOME", "CUDA_PATH");
  const char *nvcc = NULL;
  EACH (home, homes)
    nvcc = nvcc ? nvcc : find_program(arena, join_path(arena, home, "bin/nvcc"));
  nvcc = nvcc ? nvcc : find_program(arena, "nvcc");
  return nvcc ? nvcc : find_program(arena, "/usr/local/cuda/bin/nvcc");
}

// The folders that may hold a `kind` ("include" or "lib"), the toolkit's own before the system's.
static TextList cuda_folders(Arena *arena, const char *kind) {
  TextList roots = {0}, folders = {0};
  add_variables(arena, &roots, "CUDNN_HOME", "CUDNN_PATH");
  const char *nvcc = find_nvcc(arena), *real_nvcc = nvcc ? absolute_path(arena, nvcc) : NULL;
  if (real_nvcc && access(join_path(arena, folder_of(arena, real_nvcc), "nvcc.profile"), F_OK) == 0)
    PUSH(arena, roots, folder_of(arena, folder_of(arena, real_nvcc))); // and not a script that starts it
  add_variables(arena, &roots, "CUDA_HOME", "CUDA_PATH");
  ADD_WORDS(arena, &roots, "/usr/local/cuda", "/usr/local", "/usr");
  struct utsname system;
  uname(&system);
  EACH (root, roots)
    ADD_WORDS(arena, &folders, arena_printf(arena, "%s/%s64", root, kind), join_path(arena, root, kind),
              arena_printf(arena, "%s/targets/%s-linux/%s", root, system.machine, kind),
              arena_printf(arena, "%s/%s/%s-linux-gnu", root, kind, system.machine));
  return folders;
}

static const char *find_in(Arena *arena, TextList folders, const char *name) {
  EACH (folder, folders)
    if (access(join_path(arena, folder, name), R_OK) == 0)
      return join_path(arena, absolute_path(arena, folder), name);
  return NULL;
}

const char *find_cuda_header(Arena *arena, const char *name) {
  return find_in(arena, cuda_folders(arena, "include"), name);
}

const char *find_cuda_library(Arena *arena, const char *name) {
  return find_in(arena, cuda_folders(arena, "lib"), name);
}

const char *describe_processor(Arena *arena) {
  const char *const fields[] = {"model", "flags", "Features", "CPU part"};
  Writer description = {.arena = arena};
  FILE *file = fopen("/proc/cpuinfo", "re");
  char *line = NULL;
  for (size_t room = 0; file && getline(&line, &room, file) > 1;) // up to the end of the first core's
    for (int at = 0; at < COUNT_OF(fields); at++)
      if (starts_with(line, fields[at]))
        write_text(&description, "%s", line);
  free(line);
  if (file)
    fclose(file);
  return written(&description);
}

bool read_cuda_arch(Target *target) {
  if (!starts_with(target->arch, "sm_"))
    return false;
  const char *number = target->arch + strlen("sm_");
  const size_t digits = strspn(number, "0123456789");
  if (digits > 3 || strlen(number + digits) > strspn(number + digits, "af") || strlen(number + digits) > 1)
    return false;
  target->compute_capability = (int)strtol(number, NULL, 10);
  return target->compute_capability >= OLDEST_CAPABILITY;
}

void complete_target(Arena *arena, Target *target) {
  enum { HOPPER = 90 }; // its own instructions need the suffix
  if (target->device == DEVICE_CPU) {
    target->arch = target->arch ? target->arch : "native";
    return;
  }
  if (!target->arch) {
    const int found = find_compute_capability();
    target->arch = arena_printf(arena, "sm_%d%s", found > OLDEST_CAPABILITY ? found : OLDEST_CAPABILITY,
                                found == HOPPER ? "a" : "");
  }
  read_cuda_arch(target);
}
