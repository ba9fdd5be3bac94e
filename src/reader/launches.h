/* Where the threads leave what device work needs to know about its launch. */
#ifndef GP_READER_LAUNCHES_H
#define GP_READER_LAUNCHES_H

#include "reader/state.h"

#define GP_LAUNCH_ID_BITS 44 /* the rest of a key is the process */

struct gp_launch_entry {
    uint64_t correlation; /* 0 until the call has been read */
    uint64_t begin_ns;
    uint64_t range; /* a name id, or GP_LOGGED_RANGE plus a place in the log */
    uint32_t thread;
    uint32_t range_path;
    uint32_t work_count;
    uint32_t stack;
    uint8_t tie_ns; /* no bit-fields: a load that is wider than the last store stalls */
    bool launches_many;
    bool is_announced;
    bool is_settled;
};

#define GP_LOGGED_RANGE (UINT64_C(1) << 63)

/* Work that was launched; it counts as unfinished unless its times turn up. */
struct gp_announcement {
    struct gp_work work;
    uint64_t is_pending;
};

static inline uint64_t gp_launch_key(const struct gp_image_state *image, uint64_t id)
{
    return (uint64_t)image->process.index << GP_LAUNCH_ID_BITS |
           (id & ((UINT64_C(1) << GP_LAUNCH_ID_BITS) - 1));
}

static inline struct gp_launch_entry *
gp_launch_entry(struct gp_reader *reader, const struct gp_image_state *image, uint64_t id)
{
    return gp_pages_at(&reader->launches, gp_launch_key(image, id));
}

void gp_begin_launches(struct gp_reader *reader);
void gp_announce(struct gp_reader *reader, const struct gp_image_state *image, uint64_t id,
                 const struct gp_work *work, bool is_call_read);
void gp_withdraw(struct gp_reader *reader, const struct gp_image_state *image, uint64_t id);

/* For one whose outcome was overwritten. */
void gp_settle_launch(struct gp_reader *reader, const struct gp_image_state *image, uint64_t id);

/* For a name without an id. Returns a value for `range`. */
uint64_t gp_log_range(struct gp_reader *reader, struct gp_name name);

/* For one more piece of work; reads the threads as far as it takes to find the call. It `settles`
 * the launch unless another piece was announced. */
void gp_find_launch(struct gp_reader *reader, struct gp_image_state *image, uint64_t id,
                    uint64_t work_ns, bool settles, struct gp_launch *launch);

#endif
