#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE // for flock and realpath under -std=c11
#endif
#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char draft_suffix[] = ".partial~";

// Returns why the file cannot be mapped, or NULL.
static const char *map_content(netc_file *file) {
  struct stat status;
  if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0)
    return strerror(errno);
  if (!S_ISREG(status.st_mode))
    return S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file";
  if (status.st_size == 0)
    return "the file is empty";
  void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, file->descriptor, 0);
  if (bytes == MAP_FAILED)
    return strerror(errno);
  file->content = (netc_bytes){bytes, (size_t)status.st_size};
  return NULL;
}

bool netc_open_file(netc_file *file, const char *path, netc_problem *problem) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  *file = (netc_file){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  const char *reason = map_content(file);
  if (reason && file->descriptor >= 0)
    close(file->descriptor);
  return !reason || NETC_REFUSE(problem, "cannot read %s: %s", path, reason);
}

void netc_close_file(netc_file *file) {
  if (!file->content.bytes)
    return;
  munmap((void *)file->content.bytes, file->content.size);
  close(file->descriptor);
  *file = (netc_file){0};
}

static void release(netc_draft *draft) {
  if (draft->descriptor >= 0)
    close(draft->descriptor);
  free(draft->path);
  free(draft->draft_path);
  *draft = (netc_draft){.descriptor = -1};
}

// A symbolic link stays, and what it points to is replaced.
static bool name_draft(netc_draft *draft, const char *path) {
  draft->path = realpath(path, NULL);
  if (!draft->path)
    draft->path = strdup(path);
  size_t size = draft->path ? strlen(draft->path) + sizeof draft_suffix : 0;
  draft->draft_path = size ? malloc(size) : NULL;
  return draft->draft_path && snprintf(draft->draft_path, size, "%s%s", draft->path, draft_suffix) > 0;
}

// A destination's drafts all have one name, so that a killed process leaves no litter that the next does not
// clear. The lock keeps two live writers apart. Returns why there can be no draft, or NULL.
static const char *open_draft(netc_draft *draft) {
  struct stat old, opened, named;
  bool replaces = stat(draft->path, &old) == 0;
  if (!*draft->path)
    return "the name is empty";
  if (replaces && !S_ISREG(old.st_mode))
    return S_ISDIR(old.st_mode) ? "it is a folder" : "it is not a regular file";
  if (replaces && access(draft->path, W_OK) != 0)
    return strerror(errno);
  draft->descriptor = open(draft->draft_path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (draft->descriptor < 0)
    return strerror(errno);
  if ((flock(draft->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
      fstat(draft->descriptor, &opened) != 0 || stat(draft->draft_path, &named) != 0 ||
      opened.st_ino != named.st_ino)
    return "another process is writing it";
  if (replaces)
    fchmod(draft->descriptor, old.st_mode & 0777);
  return ftruncate(draft->descriptor, 0) == 0 ? NULL : strerror(errno);
}

bool netc_begin_draft(netc_draft *draft, const char *path, netc_problem *problem) {
  *draft = (netc_draft){.descriptor = -1};
  const char *reason = name_draft(draft, path) ? open_draft(draft) : "out of memory";
  if (reason)
    release(draft);
  return !reason || NETC_REFUSE(problem, "cannot write %s: %s", path, reason);
}

static bool refuse_draft(const netc_draft *draft, netc_problem *problem) {
  return NETC_REFUSE(problem, "cannot write %s: %s", draft->path, strerror(errno));
}

bool netc_write_draft(netc_draft *draft, size_t offset, const void *bytes, size_t size,
                      netc_problem *problem) {
  for (size_t done = 0; done < size;) {
    ssize_t count =
        pwrite(draft->descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
    if (count < 0 && errno != EINTR)
      return refuse_draft(draft, problem);
    done += count < 0 ? 0 : (size_t)count;
  }
  return true;
}

// Makes a new name outlast a power cut, on the file systems that can. Spoils `path`.
static void sync_folder(char *path) {
  int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0) {
    fsync(folder);
    close(folder);
  }
}

bool netc_publish(netc_draft *draft, netc_problem *problem) {
  if (fsync(draft->descriptor) != 0 || rename(draft->draft_path, draft->path) != 0) {
    refuse_draft(draft, problem);
    netc_discard(draft);
    return false;
  }
  sync_folder(draft->path);
  release(draft);
  return true;
}

void netc_discard(netc_draft *draft) {
  if (draft->draft_path)
    unlink(draft->draft_path);
  release(draft);
}

bool netc_end_draft(netc_draft *draft, bool is_whole, netc_problem *problem) {
  if (is_whole)
    return netc_publish(draft, problem);
  netc_discard(draft);
  return false;
}

bool netc_write_file(const char *path, const void *bytes, size_t size, netc_problem *problem) {
  netc_draft draft;
  return netc_begin_draft(&draft, path, problem) &&
         netc_end_draft(&draft, netc_write_draft(&draft, 0, bytes, size, problem), problem);
}
