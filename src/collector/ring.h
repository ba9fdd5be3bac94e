/* Holds the events of a run to their size: by deleting the oldest segment, or by saying from when
 * on they are discarded. */
#ifndef GP_COLLECTOR_RING_H
#define GP_COLLECTOR_RING_H

#include "collector/run_folder.h"
#include "format/pack.h"
#include "format/ring.h"

struct gp_ring {
    struct gp_run_folder *folder;
    bool overwrites;
    bool discards;
    uint64_t size; /* as was asked for, or less if the disk has no room for that */
    uint64_t used;
    bool has_given_way;
    bool has_met_quota;

    GP_ARRAY(uint64_t) costs; /* of each segment that is there */
    uint64_t first_segment;
    int file; /* the newest */
    uint64_t file_size;
    uint64_t opening_cost;       /* of its accounts and what it carries over */
    bool is_opening;             /* those are being written */
    struct gp_clock_pair latest; /* of all events so far, as in a ledger */

    uint64_t last_kept_ns; /* when the latest chunk that was kept was opened */
    uint64_t until_ns;     /* 0 until it is full */

    GP_ARRAY(struct gp_ended_image) ended; /* that are to be forgotten, oldest first */
    struct gp_forgotten forgotten;
};

/* For a run without a bound too, which then never needs a segment and discards nothing. */
void gp_ring_open(struct gp_ring *ring, struct gp_run_folder *folder);
void gp_ring_close(struct gp_ring *ring);

static inline uint64_t gp_newest_segment(const struct gp_ring *ring)
{
    return ring->first_segment + ring->costs.count - 1;
}

bool gp_ring_needs_segment(const struct gp_ring *ring);

/* Between these two, each live image appends its account and what it carries over. Unless all that
 * `is_written`, the segment before goes on. False, with errno, if it cannot be made. */
bool gp_ring_begin_segment(struct gp_ring *ring);
void gp_ring_finish_opening(struct gp_ring *ring, bool is_written);

/* After a write has failed, with its errno: whether a ring has made room for another try. */
bool gp_ring_gives_way(struct gp_ring *ring);

/* To the newest segment. False, with errno, if it could not. */
bool gp_ring_append(struct gp_ring *ring, struct gp_packer *packer, uint32_t image);

/* To be asked before each block. A chunk that was opened in time is kept to its end. */
bool gp_ring_discards(struct gp_ring *ring, uint64_t opened_ns);

/* For an image whose stream has ended, at that size. */
void gp_ring_end_image(struct gp_ring *ring, uint32_t image, const struct gp_account *account,
                       uint64_t stream_size, bool has_events);

#endif
