#include "map.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>

#include "../context.h"

enum { MAPS_IN_A_PAGE = 256, LINE_ELEMENTS = 128 / sizeof(netc_narrow), ENCODERS_SINCE = 12000 };

typedef struct Page {
  struct Page *next;
  CUtensorMap *maps; // on the device
  int count;
  struct {
    netc_map_shape shape;
    const netc_narrow *elements;
  } keys[MAPS_IN_A_PAGE];
} Page;

static void free_pages(void *first) {
  for (Page *page = first, *next; page; page = next) {
    next = page->next;
    cudaFree(page->maps);
    free(page);
  }
}

// The driver's functions are asked for by name, so that an executable starts on a machine without the driver.
static bool find_encoder(netc_run *run, const char *name, void *function) {
  return netc_cuda_check(
      run, cudaGetDriverEntryPointByVersion(name, function, ENCODERS_SINCE, cudaEnableDefault, NULL),
      "find the driver's tensor maps");
}

static bool encode(netc_run *run, const netc_map_shape *shape, const netc_narrow *elements,
                   CUtensorMap *map) {
  __typeof__(cuTensorMapEncodeTiled) *encode_lines = NULL;
  __typeof__(cuTensorMapEncodeIm2col) *encode_windows = NULL;
  if (!find_encoder(run, "cuTensorMapEncodeTiled", (void *)&encode_lines) ||
      !find_encoder(run, "cuTensorMapEncodeIm2col", (void *)&encode_windows))
    return false;
  cuuint64_t sizes[4], strides[3];
  cuuint32_t box[4] = {LINE_ELEMENTS, (cuuint32_t)shape->lines, 1, 1}, steps[4] = {1, 1, 1, 1};
  int from_end[2];
  for (int axis = 0; axis < 4; axis++)
    sizes[axis] = (cuuint64_t)shape->sizes[axis];
  for (int axis = 0; axis < 3; axis++)
    strides[axis] = (cuuint64_t)shape->strides[axis] * sizeof(netc_narrow);
  for (int axis = 0; axis < 2 && shape->windows; axis++) {
    steps[1 + axis] = (cuuint32_t)shape->step[axis];
    from_end[axis] = shape->last[axis] - (shape->sizes[1 + axis] - 1);
  }
  const CUtensorMapDataType type =
      sizeof(netc_narrow) == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT32;
  CUresult result =
      shape->windows
          ? encode_windows(map, type, 4, (void *)elements, sizes, strides, shape->first, from_end, box[0],
                           box[1], steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                           CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE)
          : encode_lines(map, type, 4, (void *)elements, sizes, strides, box, steps,
                         CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                         CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  return result == CUDA_SUCCESS ||
         netc_cuda_fail(run, NETC_ERROR_DEVICE, "the driver refuses a tensor map (error %d)", result);
}

static Page *page_with_room(netc_run *run, netc_handle *kept) {
  Page *page = kept->handle;
  if (page && page->count < MAPS_IN_A_PAGE)
    return page;
  page = netc_cuda_resize(run, NULL, sizeof *page);
  if (!page || !netc_cuda_check(run, cudaMalloc((void **)&page->maps, MAPS_IN_A_PAGE * sizeof(CUtensorMap)),
                                "allocate tensor maps")) {
    free(page);
    return NULL;
  }
  page->next = kept->handle;
  *kept = (netc_handle){page, free_pages};
  return page;
}

// A program is planned before it is recorded, and that is when its maps are made.
const netc_narrow *netc_tensor_map(netc_run *run, const netc_map_shape *shape, const netc_narrow *elements) {
  netc_handle *kept = &run->device->handles[NETC_LIBRARY_MAPS][0];
  for (const Page *page = kept->handle; page; page = page->next)
    for (int at = 0; at < page->count; at++)
      if (page->keys[at].elements == elements && memcmp(&page->keys[at].shape, shape, sizeof *shape) == 0)
        return (const netc_narrow *)&page->maps[at];
  CUtensorMap map;
  Page *page = !run->device->status && encode(run, shape, elements, &map) ? page_with_room(run, kept) : NULL;
  if (!page || !netc_cuda_copy(run, &page->maps[page->count], &map, sizeof map))
    return NULL;
  page->keys[page->count].shape = *shape;
  page->keys[page->count].elements = elements;
  return (const netc_narrow *)&page->maps[page->count++];
}
