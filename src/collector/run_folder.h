/* The part of a recording that belongs to one `record` command. */
#ifndef GP_COLLECTOR_RUN_FOLDER_H
#define GP_COLLECTOR_RUN_FOLDER_H

#include "collector/switches.h"
#include "format/control.h"
#include "format/counting.h"
#include "format/run.h"
#include "format/sampling.h"
#include "support/memory.h"

/* For opening by name in a recording, where colleagues may be allowed to put links and pipes. */
#define GP_OWN_FILE (O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)

/* A bound on the compressed events that a run keeps. */
struct gp_ring_request {
    uint64_t size;     /* in bytes; 0 for none */
    bool keeps_oldest; /* and counts the rest, in place of overwriting */
    bool dumps_deaths;
};

struct gp_run_request {
    const char *recording;
    const char *spool_parent; /* NULL to choose */
    const char *sources;      /* each between commas */
    char *const *command;
    uint32_t flags;
    uint64_t spool_limit;
    struct gp_ring_request ring;
    const struct gp_counting *counting; /* or NULL */
    struct gp_sampling sampling;        /* its folder and checksum are filled in */
};

struct gp_run_folder {
    char *path;
    char *recording;  /* the folder above */
    char *spool_path; /* the same text, unless `spools_elsewhere` */
    bool spools_elsewhere;
    int file;        /* the run file in the recording */
    int shared_file; /* the one beside the spools; the same, unless `spools_elsewhere` */
    struct gp_run *shared;
    struct gp_switchboard *switchboard;
    struct gp_ring_request ring;
    struct gp_switch_file switches;
    bool shows_pause; /* for the status */
    uint64_t clock_notes;
    struct gp_bytes notices; /* their text */
};

/* Ends the command if it cannot. */
void gp_create_run_folder(struct gp_run_folder *folder, const struct gp_run_request *request);

/* Stamps `status` with the time and `shows_pause`, and stores it. */
void gp_write_run_status(struct gp_run_folder *folder, struct gp_run_status status);

/* Stores `shows_pause` at once. */
void gp_show_pause(struct gp_run_folder *folder);

/* Removes the spools' own folder too, if nothing is left there and no process can still need it.
 * `path`, `recording` and `notices` stay, for the caller to free. */
void gp_close_run_folder(struct gp_run_folder *folder);

/* After closing: for a run whose program never started. */
void gp_remove_run_folder(const struct gp_run_folder *folder);

/* Tells the user, now and whenever the recording is read. */
void gp_add_notice(struct gp_run_folder *folder, enum gp_severity severity, const char *text);

/* Whether the recording holds a finished run of this rank on this host. */
bool gp_repeats_a_run(const struct gp_run_folder *folder);

#endif
