// The sources are written to a private folder and compiled there by relative names, so no path of the user's
// reaches a compiler, and what is compiled is exactly what was hashed.
#include "driver/toolchain.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/flags.h"
#include "driver/jobs.h"
#include "driver/machine.h"
#include "io/file.h"

typedef struct {
  Arena *arena;
  Diagnostics *diagnostics;
  const Project *project;
  const Linkage *linkage;
  const char *folder, *cache;
  const char *cc, *nvcc;
  TextList c_flags, include_flags, cuda_libraries;
  Digest cc_identity, nvcc_identity;
  LIST(Job) jobs;
} Build;

static bool is_cuda(const Build *build) {
  return build->project->target->device == DEVICE_CUDA;
}

// Adds one of NVIDIA's libraries, by its path, and the folder of its header.
static bool use_library(Build *build, const char *header_name, const char *library_name,
                        const char *other_name, const char *advice) {
  Arena *arena = build->arena;
  const char *header = find_cuda_header(arena, header_name),
             *library = find_cuda_library(arena, library_name);
  if (!library && other_name)
    library = find_cuda_library(arena, other_name);
  if (!header || !library)
    return REFUSE(build->diagnostics, "cannot find %s: %s", header ? library_name : header_name, advice);
  if (!starts_with(header, "/usr/include/"))
    ADD_WORDS(arena, &build->include_flags, "-isystem", folder_of(arena, header));
  PUSH(arena, build->cuda_libraries, library);
  if (!ends_with(library, ".a"))
    ADD_WORDS(arena, &build->cuda_libraries, "-Xlinker", "-rpath", "-Xlinker", folder_of(arena, library));
  return true;
}

static bool find_cuda(Build *build) {
  const char *for_toolkit = "install the CUDA Toolkit, set CUDA_HOME to its folder, or use --target cpu";
  const char *for_cudnn = "install cuDNN 9 with its headers, or set CUDNN_HOME to its folder";
  build->nvcc = find_nvcc(build->arena);
  if (!build->nvcc)
    return REFUSE(build->diagnostics, "cannot find %s: %s", environment_variable("NVCC", "nvcc"),
                  for_toolkit);
  const Project *project = build->project;
  if (!use_library(build, "cuda_runtime_api.h", "libcudart_static.a", NULL, for_toolkit) ||
      (project->uses_cublas && !use_library(build, "cublasLt.h", "libcublasLt.so", NULL, for_toolkit)) ||
      (project->uses_cudnn && !use_library(build, "cudnn.h", "libcudnn.so.9", "libcudnn.so", for_cudnn)) ||
      (project->target->mpi &&
       !use_library(build, "nccl.h", "libnccl.so.2", "libnccl.so", "install NCCL with its header")))
    return false;
  // The old kind of rpath also serves the libraries that cuDNN opens while running.
  ADD_WORDS(build->arena, &build->cuda_libraries, "-Wl,--disable-new-dtags", "-lstdc++", "-ldl", "-lrt");
  return true;
}

static bool find_tools(Build *build) {
  const bool mpi = build->project->target->mpi;
  const char *cc = mpi ? environment_variable("MPICC", "mpicc") : environment_variable("CC", "cc");
  build->cc = find_program(build->arena, cc);
  if (!build->cc && mpi)
    return REFUSE(build->diagnostics, "--mpi needs '%s': install Open MPI (libopenmpi-dev), or set MPICC",
                  cc);
  if (!build->cc)
    return REFUSE(build->diagnostics,
                  "cannot find the C compiler '%s': install gcc, or set CC to one program", cc);
  char *flags = arena_printf(build->arena, "%s", environment_variable("NETC_CFLAGS", ""));
  for (char *flag; (flag = strsep(&flags, " "));)
    if (*flag)
      PUSH(build->arena, build->c_flags, flag);
  return !is_cuda(build) || find_cuda(build);
}

// What an object depends on besides its sources and flags: the versions of compilers and of headers.
static bool identify_tools(Build *build) {
  Arena *arena = build->arena;
  Job jobs[] = {{.action = "give its version"}, {.action = "give its version"}};
  ADD_WORDS(arena, &jobs[0].command, build->cc, "--version");
  ADD_WORDS(arena, &jobs[1].command, build->nvcc, "--version");
  if (!run_jobs(arena, build->diagnostics, build->folder, jobs, is_cuda(build) ? 2 : 1))
    return false;
  build->cc_identity = digest_text(digest_start(), jobs[0].printed);
  if (!is_cuda(build))
    return true;
  const char *cudnn = find_cuda_header(arena, "cudnn_version.h");
  const char *cudnn_version = cudnn ? read_file(arena, cudnn, NULL) : NULL;
  build->cc_identity = digest_text(build->cc_identity, jobs[1].printed);
  build->cc_identity = digest_text(build->cc_identity, cudnn_version ? cudnn_version : "");
  build->nvcc_identity =
      digest_text(digest_text(build->cc_identity, environment_variable("NVCC_PREPEND_FLAGS", "")),
                  environment_variable("NVCC_APPEND_FLAGS", ""));
  return true;
}

static Digest digest_sources(Arena *arena, Digest digest, const ProjectFile *file, Map *seen) {
  void **slot = map_text_slot(arena, seen, file->name);
  if (*slot)
    return digest;
  *slot = seen;
  digest = digest_bytes(digest_text(digest, file->name), file->data, file->bytes + 1);
  EACH (included, file->includes)
    digest = digest_sources(arena, digest, included, seen);
  return digest;
}

// Library folders are left out of the key, so that a net which adds cuDNN's still finds the other objects.
static const char *entry_of(const Build *build, const ProjectFile *file, UnitKind kind, TextList command) {
  Digest key = kind == UNIT_CUDA ? build->nvcc_identity : build->cc_identity;
  EACH (word, command)
    key = digest_text(key, word);
  if (kind == UNIT_KERNELS && strcmp(build->project->target->arch, "native") == 0)
    key = digest_text(key, describe_processor(build->arena));
  return cache_entry(build->arena, build->cache, digest_sources(build->arena, key, file, &(Map){0}));
}

static void add_job(Build *build, const ProjectFile *file, UnitKind kind) {
  Arena *arena = build->arena;
  const char *object = arena_printf(arena, "%s.o", file->name);
  Job job = {.action = arena_printf(arena, "compile %s", file->name),
             .product = join_path(arena, build->folder, object)};
  PUSH(arena, job.command, kind == UNIT_CUDA ? build->nvcc : build->cc);
  add_list(arena, &job.command, unit_flags(build->project, kind));
  if (kind == UNIT_KERNELS)
    ADD_WORDS(arena, &job.command, arena_printf(arena, "-march=%s", build->project->target->arch),
              "-fopenmp");
  if (kind != UNIT_CUDA)
    add_list(arena, &job.command, build->c_flags);
  if (kind != UNIT_CUDA && !starts_with(file->name, "runtime/"))
    add_list(arena, &job.command, build->linkage->generated_c_flags);
  if (build->cache && !file->has_binary_data)
    job.entry = entry_of(build, file, kind, job.command);
  add_list(arena, &job.command, build->include_flags);
  ADD_WORDS(arena, &job.command, "-c", file->name, "-o", object);
  PUSH(arena, build->jobs, job);
}

static bool compile(Build *build) {
  EACH (file, build->project->files)
    if (!write_file(build->arena, join_path(build->arena, build->folder, file->name), file->data,
                    file->bytes))
      return REFUSE(build->diagnostics, "cannot write in %s: %s", build->folder, strerror(errno));
  const UnitKind slowest_first[] = {UNIT_CUDA, UNIT_KERNELS, UNIT_HOST}; // the others are in libapp.a
  for (int at = 0; at < COUNT_OF(slowest_first); at++)
    EACH (file, build->project->files)
      if (unit_kind(build->project, file) == slowest_first[at])
        add_job(build, file, slowest_first[at]);
  return run_jobs(build->arena, build->diagnostics, build->folder, build->jobs.items, build->jobs.count);
}

static bool link_objects(Build *build, const char *product) {
  Arena *arena = build->arena;
  const char *const archives[] = {"libapp.a",      "libpng.a",     "libjpeg.a", "libcsv.a",
                                  "libutf8proc.a", "libjansson.a", "libz.a"};
  Job job = {.action = "link"};
  ADD_WORDS(arena, &job.command, build->cc, "-o", product, "-Wl,--as-needed");
  add_list(arena, &job.command, build->c_flags);
  if (build->c_flags.count == 0)
    PUSH(arena, job.command, "-Wl,--strip-debug");
  EACH (compiled, build->jobs)
    PUSH(arena, job.command, compiled.product);
  if (build->linkage->is_shared_object)
    ADD_WORDS(arena, &job.command, "-shared", "-Wl,-Bsymbolic,--no-undefined");
  else
    for (int at = 0; at < COUNT_OF(archives); at++)
      PUSH(arena, job.command, join_path(arena, build->project->support, archives[at]));
  add_list(arena, &job.command, build->cuda_libraries);
  ADD_WORDS(arena, &job.command, "-lm", is_cuda(build) ? "-pthread" : "-fopenmp");
  if (run_jobs(arena, build->diagnostics, build->folder, &job, 1))
    return true;
  // The cause may be a damaged object, which must not spoil the next build too.
  EACH (compiled, build->jobs)
    if (compiled.entry && job.printed && strstr(job.printed, compiled.entry))
      unlink(compiled.entry);
  return false;
}

static bool build_into(Build *build, netc_draft *draft) {
  const char *product = join_path(build->arena, build->folder, "linked");
  if (!identify_tools(build) || !compile(build) || !link_objects(build, product))
    return false;
  size_t bytes;
  struct stat status;
  netc_problem problem;
  const char *content = read_file(build->arena, product, &bytes);
  if (!content || stat(product, &status) != 0)
    return REFUSE(build->diagnostics, "cannot read %s: %s", product, strerror(errno));
  fchmod(draft->descriptor, status.st_mode);
  return (netc_write_draft(draft, 0, content, bytes, &problem) && netc_publish(draft, &problem)) ||
         REFUSE(build->diagnostics, "%s", problem.text);
}

bool build_project(const Project *project, Diagnostics *diagnostics, const Linkage *linkage) {
  Arena *arena = project->arena;
  Build build = {.arena = arena, .diagnostics = diagnostics, .project = project, .linkage = linkage};
  netc_draft draft;
  netc_problem problem;
  if (!find_tools(&build))
    return false;
  if (!netc_begin_draft(&draft, linkage->output, &problem))
    return REFUSE(diagnostics, "%s", problem.text);
  const char *temporary = temporary_folder();
  build.cache = open_cache(arena);
  build.folder = make_private_folder(arena, temporary);
  const bool is_built = build.folder
                            ? build_into(&build, &draft)
                            : REFUSE(diagnostics, "cannot write in %s: %s", temporary, strerror(errno));
  if (build.folder)
    remove_folder(build.folder);
  if (!is_built)
    netc_discard(&draft);
  return is_built;
}
