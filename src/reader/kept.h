/* The stretch of time of which a run has kept everything. Rows outside it are counted with those
 * that were overwritten or discarded, and rows across its edges are clipped. */
#ifndef GP_READER_KEPT_H
#define GP_READER_KEPT_H

#include "reader/state.h"

/* Clipped spans still nest, so each level has its own ns in a margin outside the stretch. */
#define GP_KEPT_MARGIN_NS 256

/* Before a run's images are indexed: whether it is a snapshot, and what it has forgotten. */
void gp_open_bounds(struct gp_reader *reader, struct gp_run_state *run);
void gp_free_bounds(struct gp_run_state *run);

/* After the images from `first` on have been, as processes. */
void gp_settle_stretch(struct gp_reader *reader, struct gp_run_state *run, size_t first);

/* segments.c */
void gp_index_segments(struct gp_reader *reader, struct gp_run_state *run, size_t first);
size_t gp_read_segment(const struct gp_run_state *run, const struct gp_piece *piece, void *data);
void gp_release_segments(struct gp_run_state *run);

static inline bool gp_may_overwrite(const struct gp_run_state *run)
{
    return !run->is_sound || run->file.setup.flags & GP_RUN_RING;
}

static inline bool gp_is_kept(const struct gp_image_state *image, uint64_t begin_ns,
                              uint64_t end_ns)
{
    return GP_LIKELY(begin_ns >= image->from_ns && end_ns <= image->until_ns);
}

static inline uint64_t gp_clamp_to_stretch(const struct gp_image_state *image, uint64_t ns)
{
    return GP_MIN(GP_MAX(ns, image->from_ns), image->until_ns);
}

/* For what is not wholly kept. False if nothing of it is; it is then counted. */
bool gp_clip_span(struct gp_image_state *image, struct gp_span *span);

/* Its process went on after the run began to discard. */
static inline bool gp_is_cut_off(const struct gp_image_state *image)
{
    return image->real_end_ns > image->until_ns;
}

static inline void gp_extend_life(struct gp_image_state *image, uint64_t ns)
{
    image->process.end_ns = GP_MAX(image->process.end_ns, ns);
}

/* After its last row. */
void gp_clip_life(struct gp_image_state *image);

void gp_remark_on_bounds(struct gp_reader *reader);

#endif
