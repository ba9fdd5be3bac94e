/* The spool: a file that one process image maps and fills. It is a valid recording at all times. */
#ifndef GP_FORMAT_SPOOL_H
#define GP_FORMAT_SPOOL_H

#include <stdatomic.h>

#include "format/clock.h"
#include "format/definitions.h"
#include "format/process.h"

#define GP_SPOOL_SUFFIX ".spool"
#define GP_SPOOL_MAGIC UINT64_C(0x4c4f4f5053504789) /* "\x89GPSPOOL" */
#define GP_CHUNK_MAGIC UINT32_C(0x4b484389)         /* "\x89CHK" */

/* A header, then units. A chunk is one unit, or several in a row. */
#define GP_SPOOL_HEADER_SIZE ((size_t)64 << 10)
#define GP_UNIT_SIZE ((size_t)256 << 10)
#define GP_MAX_UNITS 32768
#define GP_MAX_CHUNK_UNITS 32
#define GP_LARGE_CHUNK_UNITS 4 /* for foreign records and long definitions */

/* The agent takes free units and seals them; only the collector frees them. */
enum gp_unit_state {
    GP_UNIT_BLANK, /* free, and all zero */
    GP_UNIT_FREE,
    GP_UNIT_OPEN,
    GP_UNIT_SEALED,
    GP_UNIT_CONTINUED /* part of the chunk before it, or being freed */
};

enum gp_chunk_type {
    GP_CHUNK_THREAD = 1, /* records in order, in ticks, from one thread at a time */
    GP_CHUNK_WORK,       /* WORK records in any order, in ns */
    GP_CHUNK_FOREIGN,    /* a vendor's records, in ticks */
    GP_CHUNK_DEFINITIONS,
    GP_CHUNK_SAMPLES, /* of kernels and of the host, in any order, in ns */
    GP_CHUNK_SWITCHES /* where a process paused and resumed, in ns */
};

struct gp_chunk {
    uint32_t magic;
    uint32_t type;
    uint32_t units;
    uint32_t writer; /* of a foreign chunk: its layout */
    uint64_t sequence;
    struct gp_clock_pair opened;
    uint64_t checksum;
    _Atomic uint32_t used; /* bytes of `data`; of a foreign chunk, known only once it is sealed */
    uint32_t reserved[3];
    uint8_t data[];
};

enum gp_image_ending {
    GP_IMAGE_NOT_ENDED,
    GP_IMAGE_EXITED,
    GP_IMAGE_REPLACED
};

struct gp_loss_count {
    _Atomic uint64_t events;
    _Atomic uint64_t first_ns;
    _Atomic uint64_t last_ns;
};

/* One process image. The collector copies it into the stream. */
struct gp_image {
    struct gp_identity identity;
    uint64_t begin_ns;
    _Atomic uint64_t end_ns; /* or the last time that the collector saw it alive */
    _Atomic uint32_t ending;
    _Atomic int32_t exit_status;
    struct gp_loss_count losses[GP_LOSS_CAUSE_LIMIT];
    char command[1024];
};

struct gp_spool {
    _Atomic uint64_t magic; /* written last */
    uint32_t version;
    uint32_t is_locked; /* the mapping holds an flock, which so ends with the image */
    uint32_t unit_limit;
    _Atomic uint32_t unit_count;
    struct gp_image image;
    _Atomic uint8_t states[GP_MAX_UNITS];
    _Atomic uint32_t stream_blocks; /* how many the collector has appended */
};

static inline size_t gp_unit_offset(size_t unit)
{
    return GP_SPOOL_HEADER_SIZE + unit * GP_UNIT_SIZE;
}

static inline bool gp_unit_starts_chunk(uint8_t state)
{
    return state == GP_UNIT_OPEN || state == GP_UNIT_SEALED;
}

static inline size_t gp_chunk_capacity(size_t units)
{
    return units * GP_UNIT_SIZE - sizeof(struct gp_chunk);
}

static inline bool gp_chunk_is_sound(const struct gp_chunk *chunk)
{
    return chunk->magic == GP_CHUNK_MAGIC && chunk->checksum == GP_CHECKSUM(chunk) &&
           chunk->type >= GP_CHUNK_THREAD && chunk->type <= GP_CHUNK_SWITCHES && chunk->units &&
           chunk->units <= GP_MAX_CHUNK_UNITS && chunk->used <= gp_chunk_capacity(chunk->units);
}

_Static_assert(sizeof(struct gp_chunk) == 64, "part of the file format");
_Static_assert(sizeof(struct gp_image) == 1536, "part of the file format");
_Static_assert(sizeof(struct gp_spool) <= GP_SPOOL_HEADER_SIZE, "the header holds it");

#endif
