/* The agent's state, and how it divides at a fork. */
#ifndef GP_AGENT_AGENT_H
#define GP_AGENT_AGENT_H

#include <limits.h>
#include <pthread.h>
#include <signal.h>

#include "agent/sampling.h"
#include "agent/subscribers/publishing.h"
#include "format/control.h"
#include "format/run.h"

#define GP_MAX_END_HOOKS 8
#define GP_MAX_SWITCH_HOOKS 8
#define GP_MAX_WORKERS 32

/* What belongs to one process. A child of any kind of fork finds it zeroed. */
struct gp_own {
    pthread_mutex_t lock;
    _Atomic pid_t pid;
    uint64_t begin_ns;
    struct gp_spool *_Atomic spool;
    uint32_t spool_number;
    _Atomic uint64_t resident_units; /* a bit for each of the first units that was faulted in */
    _Atomic uint64_t no_growth_before_ns; /* after a failure, so that retries cost little */
    _Atomic enum gp_loss_cause no_growth_cause;
    uint32_t writer_count;
    struct gp_writer *parked_writers;
    uint64_t foreign_sequence;
    struct gp_chunk *definitions;
    uint64_t definitions_sequence;
    const struct gp_logged *last_written;
    void (*_Atomic end_hooks[GP_MAX_END_HOOKS])(void);
    _Atomic uint32_t end_hook_count;
    void (*_Atomic switch_hooks[GP_MAX_SWITCH_HOOKS])(void);
    struct gp_follower *follower;
    _Atomic pid_t worker_threads[GP_MAX_WORKERS];
    _Atomic int64_t begun_threads, ended_threads; /* the lasting ones */
    _Atomic bool hears_main_end;
    _Alignas(64) _Atomic uint64_t published_kernels;
};

/* What a child inherits. */
struct gp_agent {
    bool uses_counter;
    bool ignores_markers;
    bool pauses_markers;
    _Atomic uint8_t unrecorded_apis; /* a bit for each that is followed only for subscribers */
    _Atomic uint32_t own_position;   /* of the switch, as the process last set it */
    const volatile uint32_t *run_position;
    gp_unwinder *unwind; /* NULL unless launches keep their stacks */
    struct gp_own *own;
    pid_t first_pid;
    struct gp_run *run;                 /* NULL unless the process is being recorded */
    struct gp_switchboard *switchboard; /* NULL also if the run has ended */
    struct gp_options options;
    char folder[PATH_MAX];
};

extern struct gp_agent gp_agent __attribute__((visibility("hidden")));

/* Sets gp_agent up, at first. True if the process is being recorded. */
bool gp_attach(void);

/* The one lock, for all slow paths. It also holds off signals and cancellation, and keeps errno. */
struct gp_guard {
    sigset_t signals;
    int cancel_state;
    int saved_errno;
};

void gp_lock(struct gp_guard *guard);
void gp_unlock(const struct gp_guard *guard);

/* Zeroed pages, or NULL. Not from malloc, which a signal or a raw fork may find locked. */
void *gp_map_pages(size_t size);
void *gp_map_wiped_pages(size_t size); /* zeroed again in a child, from Linux 4.14 on */

/* These need the lock. */
bool gp_map_put_locked(struct gp_map *map, uint64_t key, uint64_t value);
bool gp_write_definitions(enum gp_loss_cause *why_not);

/* Detached, and with all signals blocked. Returns 0 or an errno value. */
int gp_start_thread(void *(*run)(void *), void *argument);

/* The id of one that is followed only for subscribers. */
#define GP_UNRECORDED_FUNCTION UINT32_MAX

uint32_t gp_define_function(struct gp_function *function);
void gp_define_text(enum gp_definition_type type, uint64_t key, const char *text);
void gp_spell_module_path(const char *source, char path[PATH_MAX]);
/* What the loader would have bound `caller` to, if the agent did not export `name`; or NULL. */
void *gp_find_wrapped(const char *name, const void *caller);
struct gp_count_filter;
void gp_prepare_count_filter(const struct gp_count_filter *filter);
void gp_record_stack(void);
uint32_t gp_define_code(const struct gp_code_definition *code, const char *origin);
void gp_report_unhooked_runtimes(void);

/* Once, as the agent starts. */
void gp_watch_endings(void);
void gp_watch_programs(void);
void gp_watch_host(void);

/* Before a call that runs no exit handlers, and after one that has returned. */
void gp_image_ends(enum gp_image_ending ending, int status);
void gp_image_goes_on(void);

/* The process records while any captured range is open. The back ends have followed when this
 * returns. Not with the lock held. */
void gp_count_capture(bool begins);

/* One of the files beside the spools, for good; NULL if it cannot. */
void *gp_map_shared_file(const char *folder, const char *name, size_t size);

static inline bool gp_pauses_now(void)
{
    return gp_positions_pause(*gp_agent.run_position,
                              atomic_load_explicit(&gp_agent.own_position, memory_order_relaxed));
}

static inline uint64_t gp_now(void)
{
    return GP_LIKELY(gp_agent.uses_counter) ? gp_read_counter() : gp_boot_ns();
}

#endif
