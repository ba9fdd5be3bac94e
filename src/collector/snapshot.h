/* Saves the files of a run, as they are now, in a recording under snapshots/. */
#ifndef GP_COLLECTOR_SNAPSHOT_H
#define GP_COLLECTOR_SNAPSHOT_H

#include "collector/ring.h"

struct gp_snapshot_request {
    const char *name;
    struct gp_snapshot snapshot; /* its hash and checksum are filled in */
    const struct gp_snapshot_stream *streams;
    void (*keep_up)(void *context); /* now and then, if files have to be copied */
    void *context;
};

/* False, with errno, if it could not; then it leaves nothing. */
bool gp_write_snapshot(const struct gp_run_folder *folder, struct gp_snapshot_request *request);

#endif
