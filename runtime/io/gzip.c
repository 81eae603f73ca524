#define ZLIB_CONST
#include "formats.h"

#include <stdlib.h>
#include <zlib.h>

enum { MOST_GIB = 4, GZIP_WINDOW_BITS = 16 + MAX_WBITS, MOST_AT_ONCE = 1 << 30 };

bool netc_is_gzip(netc_bytes content) {
  return content.size >= 2 && content.bytes[0] == 0x1f && content.bytes[1] == 0x8b;
}

static unsigned at_once(size_t size) {
  return size < MOST_AT_ONCE ? (unsigned)size : MOST_AT_ONCE;
}

static bool grow(netc_bytes *inflated, size_t *capacity, netc_problem *problem) {
  size_t most = (size_t)MOST_GIB << 30, wanted = *capacity + *capacity / 2 + (1 << 16);
  if (*capacity == most)
    return NETC_REFUSE(problem, "it inflates past the limit of %d GiB: unpack it first", MOST_GIB);
  *capacity = wanted < most ? wanted : most;
  unsigned char *grown = realloc((void *)inflated->bytes, *capacity);
  if (!grown)
    return NETC_REFUSE(problem, "it inflates to more than fits in memory: unpack it first");
  inflated->bytes = grown;
  return true;
}

// A gzip file is a series of members, each a stream of its own.
static bool inflate_members(z_stream *stream, netc_bytes content, netc_bytes *inflated,
                            netc_problem *problem) {
  const unsigned char *end = content.bytes + content.size;
  stream->next_in = content.bytes;
  for (size_t capacity = 0;;) {
    if (inflated->size == capacity && !grow(inflated, &capacity, problem))
      return false;
    stream->avail_in = at_once((size_t)(end - stream->next_in));
    stream->next_out = (unsigned char *)inflated->bytes + inflated->size;
    stream->avail_out = at_once(capacity - inflated->size);
    int status = inflate(stream, Z_NO_FLUSH);
    inflated->size = (size_t)(stream->next_out - inflated->bytes);
    if (status == Z_STREAM_END && stream->next_in == end)
      return true;
    if (status == Z_STREAM_END)
      inflateReset(stream);
    else if (status == Z_BUF_ERROR)
      return NETC_REFUSE(problem, "it is cut short");
    else if (status != Z_OK)
      return NETC_REFUSE(problem, "it is damaged: %s", stream->msg ? stream->msg : zError(status));
  }
}

bool netc_gunzip(netc_bytes content, netc_bytes *inflated, netc_problem *problem) {
  z_stream stream = {0};
  *inflated = (netc_bytes){0};
  if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK)
    return NETC_REFUSE(problem, "out of memory");
  bool whole = inflate_members(&stream, content, inflated, problem);
  inflateEnd(&stream);
  return whole;
}
