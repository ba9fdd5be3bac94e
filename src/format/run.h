/* A recording is a folder with a job file, and a folder for each `gpuprof record` that took part.
 * That holds the run file, which the collector and all agents map, and each image's files. */
#ifndef GP_FORMAT_RUN_H
#define GP_FORMAT_RUN_H

#include "format/spool.h"

#define GP_JOB_FILE "job"
#define GP_JOB_HEADING "gpuprof recording " /* then the version, a newline, the key, a newline */
#define GP_MAX_JOB_KEY 1024

#define GP_RUN_FILE "run"
#define GP_NOTICE_FILE "notices" /* lines of an enum gp_severity, a space and a message */
#define GP_RUN_MAGIC UINT64_C(0x0a0d4e5552504789) /* "\x89GPRUN\r\n" */
#define GP_SPOOL_LINK "spool"                     /* to the spools, if they are on another disk */
#define GP_RUN_VARIABLE "GPUPROF_RUN"             /* tells agents the folder for their spools */

enum gp_run_flag {
    GP_RUN_ALL_CALLS = 1,
    GP_RUN_ARGUMENTS = 2,        /* and the facts of calls */
    GP_RUN_DETAILS = 4,          /* struct gp_work_details */
    GP_RUN_BARRIERS = 8,         /* where a HIP stream waits for another, as GP_WORK_WAIT */
    GP_RUN_HSA_WORK = 16,        /* work belongs to HSA's calls, even if HIP's are recorded */
    GP_RUN_COMPILER_CALLS = 32,  /* those that HIP's compiler makes for a launch */
    GP_RUN_ALLOCATIONS = 64,     /* HSA's calls that allocate and free, whoever makes them */
    GP_RUN_IMPORTED = 128,       /* another tool took the times, and readers leave them alone */
    GP_RUN_OBEYS_PROGRAM = 256,  /* its start and stop calls pause and resume its process */
    GP_RUN_PAUSES_MARKERS = 512, /* a pause is for ranges and marks too */
    GP_RUN_COUNTS = 1024,        /* it has a GP_COUNTING_FILE */
    GP_RUN_SAMPLES = 2048,       /* and this a GP_SAMPLING_FILE */
    GP_RUN_RING = 4096,          /* its newest events replace its oldest */
    GP_RUN_KEEPS_OLDEST = 8192,  /* it keeps events up to a size, and counts the rest */
    GP_RUN_LIGHT = 16384,        /* short windows, and a graph's launch in place of its nodes */
    GP_RUN_TRIGGERS = 32768      /* ranges start captures or dumps */
};

/* Never changes. */
struct gp_run_setup {
    uint64_t magic;
    uint32_t version;
    uint32_t clock;
    uint32_t flags;
    uint32_t unit_limit;
    struct gp_identity recorder;
    struct gp_clock_pair started;
    int64_t realtime_offset_ns; /* CLOCK_REALTIME - CLOCK_BOOTTIME */
    int64_t realtime_error_ns;  /* the kernel's NTP estimate; -1 if unknown */
    char sources[112];          /* each between commas */
    uint64_t ring_size;         /* of a run of bounded size */
    uint64_t clock_space;       /* gp_clock_space(); 0 before version 5 and in imports */
    char command[2048];
    uint64_t checksum;
};

#define GP_RUN_CLOSED 2 /* in `has_ended`: the collector has also written all that it will */

/* The collector replaces it with one write. */
struct gp_run_status {
    uint32_t program_pid;
    uint32_t has_ended;
    int32_t wait_status;
    uint32_t is_paused;        /* but for the pauses between the windows of GP_RUN_LIGHT */
    struct gp_clock_pair seen; /* the program's end, or the last time that it was seen alive */
    uint64_t checksum;
};

struct gp_run {
    struct gp_run_setup setup;
    struct gp_run_status status;
    _Atomic uint32_t doorbell; /* a futex: counts sealed chunks */
    _Atomic uint32_t numbers_taken;
    _Atomic uint32_t spools_made;
    _Atomic uint32_t unfollowed; /* programs started where the agent cannot follow */
    struct gp_loss_count losses[GP_LOSS_CAUSE_LIMIT]; /* of images that have no spool */
};

/* The collector adds one of these to the run file each second. In a run of bounded size they take
 * the places of older ones, in any order. */
struct gp_clock_note {
    struct gp_clock_pair clocks;
    uint64_t checksum;
};

_Static_assert(sizeof(struct gp_run) == 2784, "part of the file format");

#endif
