/* Nanoseconds summed in bins of time. The bins double in width whenever there would be too many. */
#ifndef GP_ANALYSIS_HTML_TRACK_H
#define GP_ANALYSIS_HTML_TRACK_H

#include "reader/parcel.h"

/* Set `most` and `shift`, zero the rest, and free `ns`. Times are from any origin. */
struct gp_track {
    uint32_t most;  /* bins that are expected; it holds up to about twice as many */
    uint32_t shift; /* bin i begins at i << shift */
    int64_t first;  /* only `count` bins from this one on are held */
    uint64_t count;
    uint64_t total_ns;
    uint64_t *ns;
};

/* The least with which `span_ns` from 0 on fits. */
uint32_t gp_track_shift(uint64_t span_ns, uint32_t bins);

/* Adds `ns` evenly over a stretch of time, and loses none to rounding. */
void gp_track_spread(struct gp_track *track, int64_t begin, uint64_t length, uint64_t ns);

static inline void gp_track_add(struct gp_track *track, int64_t begin, uint64_t length)
{
    uint64_t bin = (uint64_t)(begin >> track->shift) - (uint64_t)track->first;
    uint64_t into_bin = (uint64_t)begin & ((UINT64_C(1) << track->shift) - 1);
    if (bin < track->count && !((into_bin + length) >> track->shift)) {
        track->ns[bin] += length;
        track->total_ns += length;
    } else {
        gp_track_spread(track, begin, length, length);
    }
}

/* Adds `from`, whose origin is at `offset` here. A bin that straddles two is shared between them.
 */
void gp_track_merge(struct gp_track *into, const struct gp_track *from, int64_t offset);

static inline uint64_t gp_track_at(const struct gp_track *track, int64_t bin)
{
    uint64_t place = (uint64_t)(bin - track->first);
    return place < track->count ? track->ns[place] : 0;
}

void gp_track_save(const struct gp_track *track, struct gp_parcel *parcel);
struct gp_track gp_track_load(struct gp_parcel *parcel);

#endif
