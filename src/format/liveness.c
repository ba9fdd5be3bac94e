#include "format/liveness.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>

static enum gp_liveness pid_liveness(const struct gp_identity *identity)
{
    static uint64_t own_space;
    if (!own_space)
        own_space = gp_pid_space();
    if (identity->pid_space != own_space || (pid_t)identity->pid <= 0)
        return GP_OUT_OF_SIGHT;
    return kill((pid_t)identity->pid, 0) && errno == ESRCH ? GP_DEAD : GP_ALIVE;
}

/* A new pid namespace may still have the /proc of the outer one. */
static bool proc_shows_our_pids(void)
{
    char pid[16] = "";
    return readlink("/proc/self", pid, sizeof pid - 1) > 0 && strtol(pid, NULL, 10) == getpid();
}

enum gp_liveness gp_process_liveness(const struct gp_identity *identity)
{
    enum gp_liveness liveness = pid_liveness(identity);
    if (liveness != GP_ALIVE || !proc_shows_our_pids())
        return liveness;
    char path[32], line[512];
    snprintf(path, sizeof path, "/proc/%u/stat", identity->pid);
    if (!identity->start_time || !gp_read_small_file(path, line, sizeof line))
        return GP_ALIVE;
    /* A process whose first thread alone has ended shows as a zombie too. */
    bool is_zombie = *gp_stat_field(line, GP_STAT_STATE) == 'Z' &&
                     strtol(gp_stat_field(line, GP_STAT_THREADS), NULL, 10) <= 1;
    uint64_t start_time = strtoull(gp_stat_field(line, GP_STAT_START_TIME), NULL, 10);
    return is_zombie || start_time != identity->start_time ? GP_DEAD : GP_ALIVE;
}

static bool is_locked(int file)
{
    /* Shared, so that a reader and the collector do not take each other for the writer. */
    if (flock(file, LOCK_SH | LOCK_NB))
        return errno == EWOULDBLOCK;
    flock(file, LOCK_UN);
    return false;
}

bool gp_image_is_alive(const struct gp_spool *spool, int spool_file)
{
    /* The lock also ends at an exec, and is seen across pid namespaces. But a child that was
     * forked while the file was open holds it too, so the pid has a say. */
    if (spool->is_locked)
        return is_locked(spool_file) && pid_liveness(&spool->image.identity) != GP_DEAD;
    return gp_process_liveness(&spool->image.identity) != GP_DEAD;
}
