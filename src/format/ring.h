/* What a run of bounded size adds to its folder, and what a snapshot does. */
#ifndef GP_FORMAT_RING_H
#define GP_FORMAT_RING_H

#include "format/stream.h"

#define GP_LEAST_RING_SIZE (UINT64_C(256) << 10)

/* A segment holds blocks of all images, whose `number` is that of the image. It begins with a
 * GP_BLOCK_SEGMENT and, for each live image, an account and what is carried over. These count only
 * in the oldest segment, where they stand for all before it. So deleting that is the only step
 * that overwrites. */
#define GP_SEGMENT_SUFFIX ".segment"

/* What an image made that is not in the files. */
struct gp_account {
    uint64_t events;
    uint64_t samples;
    uint64_t blocks;   /* of events, that it has put into segments */
    uint64_t segment;  /* once it has ended: the last that can hold any of them; else 0 */
    uint64_t until_ns; /* if the run discards: from when */
    uint64_t chunk;    /* and the checksum of the last chunk that was counted */
    uint64_t checksum;
};

/* These follow an account in a segment: the first record of each lane that is yet to come. */
struct gp_position {
    uint32_t type;
    uint32_t writer;
    uint64_t sequence;
    uint64_t record;
};

/* Where the collector counts a chunk that it discards, before it frees it. */
#define GP_SPOOL_ACCOUNT (GP_SPOOL_HEADER_SIZE - sizeof(struct gp_account))
_Static_assert(sizeof(struct gp_spool) <= GP_SPOOL_ACCOUNT, "the header holds both");

/* Ended images of which no event is left lose their streams too, in time. */
#define GP_FORGOTTEN_FILE "forgotten"

struct gp_forgotten {
    uint64_t images;
    uint64_t events;
    uint64_t samples;
    uint64_t last_number; /* its stream may still be there */
    uint64_t checksum;
};

#define GP_SNAPSHOTS_FOLDER "snapshots"
#define GP_SNAPSHOT_FILE "snapshot" /* in a run's folder there */
#define GP_DEATH_SUFFIX "-death"
#define GP_TRIGGER_SUFFIX "-trigger"

/* Its files are links to those of the run, which may have grown since. */
struct gp_snapshot {
    struct gp_clock_pair taken;
    uint64_t realtime_ns;
    uint64_t segment_size; /* of the newest */
    uint64_t stream_count;
    uint64_t streams_hash;
    char reason[512];
    uint64_t checksum;
};

/* One of these follows for each image that was alive. */
struct gp_snapshot_stream {
    uint64_t number;
    uint64_t size;
};

#endif
