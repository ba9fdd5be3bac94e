/* Runs a program and records it: what `record` and the front ends for AMD's commands share. */
#ifndef GP_CLI_RECORDER_H
#define GP_CLI_RECORDER_H

#include "cli/counting/request.h"
#include "collector/run_folder.h"
#include "collector/schedule.h"
#include "format/triggers.h"
#include "reader/reader.h"

struct gp_record_request {
    struct gp_run_request run; /* `sources` is ignored; `recording` and `spool_limit` may be 0 */
    const char *job;           /* NULL for the launcher's, or a fresh one */
    unsigned sources;          /* of gp_source_bit; 0 for all that were built */
    bool expects_sources;      /* each of those is explained if it records nothing */
    struct gp_schedule schedule;
    struct gp_trigger_rules triggers;
    struct gp_counter_request counters;
    void (*before_pass)(unsigned pass, const char *recording); /* may be NULL */
};

struct gp_recorded {
    char *recording;
    char *run;       /* the name of its folder in the recording */
    int wait_status; /* of the first pass that failed, unless one was interrupted */
    bool goes_on;    /* a process has outlived the program, and still records */
};

/* For a name of GP_SOURCES, in any case; else ends the command. */
unsigned gp_source_bit(const char *name);

/* Ends the command, with env's 125, 126 or 127, if the program cannot be started. Otherwise prints
 * what is wrong with the recording and, unless `is_quiet`, a summary; an empty one is explained
 * unless `is_quiet`. Afterwards gp_fatal exits as the program did, if that failed. Counters may
 * make it run the program several times. It may be called again for another run. */
struct gp_recorded gp_record(const struct gp_record_request *request, bool is_quiet);

/* A reader of just that run; ends the command if there can be none. */
struct gp_reader *gp_open_recorded(const struct gp_recorded *recorded);

/* For a recording that is only a step on the way to other files: if the command ends between these
 * two, also by a signal, it says where that is. */
void gp_begin_step(const char *recording);
void gp_end_step(bool mentions_it);

/* Begins such a step with a new empty folder under `parent`. */
char *gp_scratch_recording(const char *parent);

/* Ends it, and frees `recorded`. Deletes the recording if the other files have all of it. */
void gp_finish_scratch_recording(struct gp_recorded *recorded, bool is_used_up);
void gp_recorded_free(struct gp_recorded *recorded);

#endif
