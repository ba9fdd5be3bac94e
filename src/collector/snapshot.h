/* Saves the files of a run, as they are now, in a recording under snapshots/. */
#ifndef GP_COLLECTOR_SNAPSHOT_H
#define GP_COLLECTOR_SNAPSHOT_H

#include "collector/ring.h"

struct gp_snapshot_request {
    const char *name;
    struct gp_snapshot snapshot; /* its hash and checksum are filled in */
    const struct gp_snapshot_stream *streams;
    /* Between files; and within long copies, when the run's files may change again. */
    void (*keep_up)(void *context, bool may_drain);
    void *context;
};

/* False, with errno, if it could not; then it leaves nothing. */
bool gp_write_snapshot(const struct gp_run_folder *folder, struct gp_snapshot_request *request);

/* For a run that no longer lives: makes its files, as they are, its part of `snapshot`, unless it
 * has one. Returns 0 or an errno value. */
int gp_add_remains(const char *run_path, const char *snapshot);

/* For a file that a run makes only at its end. */
void gp_add_to_snapshots(const char *recording, const char *run, const char *name);

/* In words, for an errno value of these. */
const char *gp_snapshot_failure(int error);

#endif
