/* Ranges that start a capture or a dump. The collector and all agents of a run map this file, which
 * lies beside the spools while the program runs. */
#ifndef GP_FORMAT_TRIGGERS_H
#define GP_FORMAT_TRIGGERS_H

#include <stdatomic.h>
#include <stdint.h>

#define GP_TRIGGER_FILE "triggers"
#define GP_MAX_TRIGGERS 16
#define GP_TRIGGER_NAME_SIZE 256
#define GP_MAX_TIMED_RANGES 1024 /* open at once, in a run */

struct gp_trigger {
    char name[GP_TRIGGER_NAME_SIZE];
    uint32_t compared;    /* bytes of it: with the NUL, unless it stands for all that begin so */
    uint64_t limit_ns;    /* a range that lasts longer is dumped; 0 if it captures instead */
    uint64_t first, last; /* the occurrences in each process that are captured, from 1 */
};

struct gp_trigger_rules {
    struct gp_trigger items[GP_MAX_TRIGGERS];
    uint32_t count;
};

/* An open range that has a limit. The collector sees it, so a range that never ends is noticed. */
struct gp_timed_range {
    _Alignas(64) _Atomic uint32_t pid; /* 0 while it is free */
    _Atomic uint32_t rule;
    _Atomic uint64_t begin_ns; /* 0 until it is filled in */
};

struct gp_triggers {
    struct gp_trigger_rules rules;
    _Atomic uint32_t used_rules;                  /* a bit for each that has applied to a range */
    _Atomic uint64_t slowest_ns[GP_MAX_TRIGGERS]; /* past its limit, since the last dump; or 0 */
    struct gp_timed_range open[GP_MAX_TIMED_RANGES];
};

#endif
