#include "album.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "grow.h"

bool netc_has_extension(const char *path, const char *extensions) {
  for (size_t size = strlen(path), length; *extensions; extensions += length + (extensions[length] == ' ')) {
    length = strcspn(extensions, " ");
    if (size >= length && strncasecmp(path + size - length, extensions, length) == 0)
      return true;
  }
  return false;
}

bool netc_add_image(netc_album *album, const char *path, netc_problem *problem) {
  char **paths = netc_grow(album->paths, &album->capacity, (size_t)(album->count + 1) * sizeof *paths);
  album->paths = paths ? paths : album->paths;
  if (!paths || !(paths[album->count] = strdup(path)))
    return NETC_REFUSE(problem, "out of memory listing %s", path);
  album->count++;
  return true;
}

static int compare_entries(const FTSENT **first, const FTSENT **second) {
  return strcmp((*first)->fts_name, (*second)->fts_name);
}

static bool add_entry(netc_album *album, FTS *tree, FTSENT *entry, netc_problem *problem) {
  if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.') {
    fts_set(tree, entry, FTS_SKIP);
    return true;
  }
  switch (entry->fts_info) {
  case FTS_D:
  case FTS_DP: return true;
  case FTS_DC: return NETC_REFUSE(problem, "%s links to a folder that holds it", entry->fts_path);
  case FTS_DNR:
  case FTS_ERR:
  case FTS_NS: return NETC_REFUSE(problem, "cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
  default: break;
  }
  if (netc_has_extension(entry->fts_name, ".jpg .jpeg .jpe .jfif .png"))
    return netc_add_image(album, entry->fts_path, problem);
  if (!album->stray_count++)
    album->first_stray = strdup(entry->fts_path);
  return true;
}

bool netc_add_folder(netc_album *album, const char *folder, netc_problem *problem) {
  FTS *tree = fts_open((char *[]){(char *)folder, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_entries);
  if (!tree)
    return NETC_REFUSE(problem, "cannot read %s: %s", folder, strerror(errno));
  int64_t before = album->count;
  bool listed = true;
  for (FTSENT *entry; listed && (entry = fts_read(tree));)
    listed = add_entry(album, tree, entry, problem);
  if (listed && errno) // fts_read clears it at the end
    listed = NETC_REFUSE(problem, "cannot read %s: %s", folder, strerror(errno));
  fts_close(tree);
  return listed && (album->count > before || NETC_REFUSE(problem, "%s holds no PNG or JPEG files", folder));
}

void netc_free_album(netc_album *album) {
  for (int64_t at = 0; at < album->count; at++)
    free(album->paths[at]);
  free(album->paths);
  free(album->first_stray);
  *album = (netc_album){0};
}

static bool label_image(netc_numbering *numbering, const char *path, const char *folder, int32_t *label,
                        netc_problem *problem) {
  const char *inside = path + strlen(folder) + strspn(path + strlen(folder), "/");
  int length = (int)strcspn(inside, "/");
  if (!inside[length])
    return NETC_REFUSE(problem, "%s has no class, as it is in no subfolder of %s", path, folder);
  char name[NAME_MAX + 1];
  snprintf(name, sizeof name, "%.*s", length, inside);
  return netc_number_class(numbering, name, label, problem) ||
         NETC_REFUSE(problem, "%s: %s", folder, problem->text);
}

json_t *netc_label_album(const netc_album *album, const char *folder, json_t *known_classes, int32_t *labels,
                         netc_problem *problem) {
  netc_numbering numbering = netc_begin_numbering(known_classes);
  bool labelled = true;
  for (int64_t at = 0; labelled && at < album->count; at++)
    labelled = label_image(&numbering, album->paths[at], folder, &labels[at], problem);
  json_t *classes = labelled ? netc_settle_classes(&numbering, labels, album->count) : NULL;
  if (labelled && !classes)
    netc_describe(problem, "out of memory listing %s", folder);
  netc_end_numbering(&numbering);
  return classes;
}
