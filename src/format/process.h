/* Who a process is, in terms that survive the reuse of its pid. */
#ifndef GP_FORMAT_PROCESS_H
#define GP_FORMAT_PROCESS_H

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/clock.h"
#include "format/hash.h"

#define GP_HOST_SIZE 72
#define GP_MAX_RANKS (1 << 24)

struct gp_identity {
    char host[GP_HOST_SIZE];
    uint64_t pid_space;  /* equal where pids mean the same: one boot, one namespace */
    uint64_t start_time; /* as in /proc/PID/stat; 0 if unknown */
    uint32_t pid;
    uint32_t parent_pid;
    int32_t rank; /* -1 outside a parallel job */
    int32_t rank_count;
};

/* Returns the length; the text is empty if the file cannot be read. */
static inline size_t gp_read_small_file(const char *path, char *text, size_t capacity)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? 0 : read(file, text, capacity - 1);
    if (file >= 0)
        close(file);
    size = size < 0 ? 0 : size;
    text[size] = 0;
    return (size_t)size;
}

static inline enum gp_clock_kind gp_choose_clock(void)
{
    const char *wish = getenv("GPUPROF_CLOCK");
    if (wish && !strcasecmp(wish, "boottime"))
        return GP_CLOCK_BOOTTIME;
    /* The kernel drops a counter from this list if it stops, or differs between CPUs. */
    char sources[256];
    gp_read_small_file("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                       sources, sizeof sources);
    return strstr(sources, "tsc ") || strstr(sources, "arch_sys_counter") ? GP_CLOCK_COUNTER
                                                                          : GP_CLOCK_BOOTTIME;
}

/* Field `number` of a /proc/PID/stat line, from 3 on; "" if there is none. */
static inline const char *gp_stat_field(const char *line, int number)
{
    const char *field = strrchr(line, ')');
    for (int i = 2; field && i < number; i++)
        field = strchr(field + 1, ' ');
    return field ? field + 1 : "";
}

enum {
    GP_STAT_STATE = 3,
    GP_STAT_PARENT = 4,
    GP_STAT_THREADS = 20,
    GP_STAT_START_TIME = 22
};

static inline uint64_t gp_pid_space(void)
{
    char boot[64];
    struct stat pid_namespace = {0};
    stat("/proc/self/ns/pid", &pid_namespace);
    size_t size = gp_read_small_file("/proc/sys/kernel/random/boot_id", boot, sizeof boot);
    return gp_hash(pid_namespace.st_ino, boot, size);
}

/* Equal where CLOCK_BOOTTIME is the same: one boot, and time namespaces with equal offsets. */
static inline uint64_t gp_clock_space(void)
{
    char text[256];
    size_t size = gp_read_small_file("/proc/sys/kernel/random/boot_id", text, sizeof text / 2);
    size += gp_read_small_file("/proc/self/timens_offsets", text + size, sizeof text / 2);
    return gp_hash(0, text, size);
}

/* CLOCK_REALTIME - CLOCK_BOOTTIME */
static inline int64_t gp_realtime_offset_ns(void)
{
    return -(int64_t)gp_offset_to_boot_ns(CLOCK_REALTIME);
}

static inline void gp_find_rank(struct gp_identity *identity)
{
    /* The innermost launcher first: torchrun may run under mpirun, and that under Slurm. */
    static const char *const variables[][2] = {{"RANK", "WORLD_SIZE"},
                                               {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                               {"PMI_RANK", "PMI_SIZE"},
                                               {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
                                               {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
                                               {"PALS_RANKID", NULL}, /* these tell no count */
                                               {"PMIX_RANK", NULL}};
    identity->rank = -1;
    for (size_t i = 0; identity->rank < 0 && i < sizeof variables / sizeof *variables; i++) {
        const char *rank_text = getenv(variables[i][0]);
        const char *count_text = variables[i][1] ? getenv(variables[i][1]) : "";
        char *end = NULL;
        long rank = rank_text && count_text ? strtol(rank_text, &end, 10) : -1;
        if (rank < 0 || rank >= GP_MAX_RANKS || end == rank_text)
            continue;
        long count = variables[i][1] ? strtol(count_text, NULL, 10) : rank + 1;
        if (rank < count && count <= GP_MAX_RANKS) {
            identity->rank = (int32_t)rank;
            identity->rank_count = (int32_t)count;
        }
    }
}

/* Describes the calling process in a zeroed `identity`. */
static inline void gp_identify(struct gp_identity *identity)
{
    char line[512];
    gp_read_small_file("/proc/self/stat", line, sizeof line);
    gethostname(identity->host, sizeof identity->host - 1);
    identity->pid_space = gp_pid_space();
    identity->start_time = strtoull(gp_stat_field(line, GP_STAT_START_TIME), NULL, 10);
    identity->pid = (uint32_t)getpid();
    identity->parent_pid = (uint32_t)getppid();
    gp_find_rank(identity);
}

#endif
