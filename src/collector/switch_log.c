#include "collector/switch_log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/run_folder.h"
#include "format/windows.h"
#include "support/file.h"

#define LEAST_CAPACITY 16

static uint64_t capacity_of(const struct gp_ring_request *ring)
{
    uint64_t share = ring->size / GP_SWITCH_LOG_SHARE / sizeof(struct gp_logged_switch);
    return ring->size ? GP_MAX(share, LEAST_CAPACITY) : UINT64_MAX;
}

static bool store(struct gp_switch_file *log, const char *folder,
                  const struct gp_logged_switch *entry, uint64_t place)
{
    if (!log->is_open) {
        char *path = gp_format("%s/" GP_SWITCHES_FILE, folder);
        log->file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        log->is_open = log->file >= 0;
        free(path);
    }
    return log->is_open && gp_write_at(log->file, entry, sizeof *entry, place * sizeof *entry);
}

void gp_write_switch(struct gp_switch_file *log, struct gp_run_folder *folder, uint32_t position)
{
    uint64_t capacity = capacity_of(&folder->ring);
    if (folder->ring.keeps_oldest && log->count == capacity)
        return;
    /* Not the time now: the threads that the switch woke may have run since. */
    const struct gp_switch_log *recent = &folder->switchboard->log;
    uint64_t ns = recent->entries[(recent->count - 1) % GP_REMEMBERED_SWITCHES].since_ns;
    struct gp_logged_switch entry = {log->count++, ns, position, 0};
    entry.checksum = GP_CHECKSUM(&entry);
    if (store(log, folder->path, &entry, entry.number % capacity) || log->has_failed)
        return;
    log->has_failed = true;
    char *text = gp_format("cannot write " GP_SWITCHES_FILE " in %s: %s; some pauses will look "
                           "like idle time",
                           folder->path, strerror(errno));
    gp_add_notice(folder, GP_NOTE, text);
    free(text);
}
