/* Moves the chunks of one process image from its spool to its stream. */
#ifndef GP_COLLECTOR_DRAIN_H
#define GP_COLLECTOR_DRAIN_H

#include "collector/run_folder.h"
#include "format/pack.h"

/* Working space, shared by all drains. Start it zeroed. */
struct gp_workbench {
    struct gp_packer packer;
    struct gp_bytes data;
    GP_ARRAY(struct gp_pending_chunk) pending;
    int write_error; /* the errno value of the last write that failed */
};

enum gp_drain_depth {
    GP_DRAIN_SEALED,
    GP_DRAIN_OPEN_TOO, /* also what the open chunks hold so far */
    GP_DRAIN_ALL       /* the image is gone: ends the stream and removes the spool */
};

struct gp_drain;

/* NULL while that spool is not there, or not ready. */
struct gp_drain *gp_drain_open(const struct gp_run_folder *folder, uint32_t number);

bool gp_drain_image_is_alive(struct gp_drain *drain);

/* False if the stream could not be written. Then the rest stays in the spool. */
bool gp_drain(struct gp_drain *drain, struct gp_workbench *bench, enum gp_drain_depth depth);

void gp_drain_close(struct gp_drain *drain);
void gp_workbench_free(struct gp_workbench *bench);

#endif
