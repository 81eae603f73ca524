// Lists of image files, and the folders that they come from.
#ifndef NETC_IO_ALBUM_H
#define NETC_IO_ALBUM_H

#include "classes.h"

typedef struct {
  char **paths;
  int64_t count;
  size_t capacity;
  int64_t stray_count; // files that are no images, and were left out
  char *first_stray;
} netc_album;

bool netc_add_image(netc_album *album, const char *path, netc_problem *problem);

// Adds the PNG and JPEG files at any depth, in the order of their names. Hidden files and folders are left
// out.
bool netc_add_folder(netc_album *album, const char *folder, netc_problem *problem);
void netc_free_album(netc_album *album);

// Gives each image of an album of one folder the class of the subfolder that it is in. Returns a new
// reference to the list of classes, or NULL.
json_t *netc_label_album(const netc_album *album, const char *folder, json_t *known_classes, int32_t *labels,
                         netc_problem *problem);

// Whether a name ends in one of these, which are set off by spaces, in either case.
bool netc_has_extension(const char *path, const char *extensions);

#endif
