#include "collector/triggers.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "support/file.h"
#include "support/message.h"

#define REST_NS (10 * GP_NS_PER_S) /* from one dump to the next */
#define SEARCH_NS (100 * GP_NS_PER_MS)
/* A range that is merely slow should be in its snapshot whole. */
#define LEAST_GRACE_NS GP_NS_PER_S

struct gp_trigger_watch {
    struct gp_run_folder *folder;
    struct gp_trigger_rules rules; /* the program can write over the shared ones */
    char *path;
    struct gp_triggers *shared;
    uint64_t next_dump_ns;
    uint64_t next_search_ns;
    uint64_t dumped_begins_ns[GP_MAX_TIMED_RANGES];
};

struct gp_trigger_watch *gp_open_triggers(struct gp_run_folder *folder,
                                          const struct gp_trigger_rules *rules)
{
    if (!rules->count)
        return NULL;
    struct gp_trigger_watch *watch = gp_allocate(sizeof *watch);
    watch->folder = folder;
    watch->rules = *rules;
    watch->path = gp_format("%s/" GP_TRIGGER_FILE, folder->spool_path);
    int file = open(watch->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int error = file < 0 ? errno : posix_fallocate(file, 0, sizeof *watch->shared);
    watch->shared = mmap(NULL, sizeof *watch->shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (error || watch->shared == MAP_FAILED)
        gp_fatal("cannot create %s: %s; choose another place with --spool-dir", watch->path,
                 strerror(error ? error : errno));
    close(file);
    watch->shared->rules = *rules;
    return watch;
}

static char *describe(const struct gp_trigger *rule, const char *how, uint64_t ns)
{
    return gp_format("the range '%s' %s %.3f s, and its limit is %g s", rule->name, how,
                     (double)ns / GP_NS_PER_S, (double)rule->limit_ns / GP_NS_PER_S);
}

static char *find_slow_range(struct gp_trigger_watch *watch)
{
    char *reason = NULL;
    for (uint32_t i = 0; i < watch->rules.count; i++) {
        _Atomic uint64_t *slowest_ns = &watch->shared->slowest_ns[i];
        uint64_t took_ns = *slowest_ns ? atomic_exchange(slowest_ns, 0) : 0;
        if (took_ns && !reason)
            reason = describe(&watch->rules.items[i], "took", took_ns);
    }
    return reason;
}

/* It also frees the places of processes that ended inside a range. A pid may be of another
 * namespace, so the system cannot be asked. */
static char *find_stuck_range(struct gp_trigger_watch *watch, const struct gp_drains *drains,
                              uint64_t now)
{
    char *reason = NULL;
    for (size_t i = 0; i < GP_MAX_TIMED_RANGES; i++) {
        struct gp_timed_range *range = &watch->shared->open[i];
        uint64_t begin_ns = range->begin_ns;
        uint32_t pid = range->pid;
        const struct gp_trigger *rule = &watch->rules.items[range->rule % GP_MAX_TRIGGERS];
        if (!begin_ns || begin_ns != range->begin_ns ||
            now < begin_ns + rule->limit_ns + GP_MAX(rule->limit_ns, LEAST_GRACE_NS))
            continue;
        if (!gp_has_process(drains, pid)) {
            if (atomic_compare_exchange_strong(&range->begin_ns, &begin_ns, 0))
                range->pid = 0;
        } else if (watch->dumped_begins_ns[i] != begin_ns) {
            watch->dumped_begins_ns[i] = begin_ns;
            reason = reason ? reason : describe(rule, "is still open after", now - begin_ns);
        }
    }
    return reason;
}

char *gp_poll_triggers(struct gp_trigger_watch *watch, const struct gp_drains *drains,
                       bool program_has_ended)
{
    uint64_t now = gp_boot_ns();
    if (!watch || (now < watch->next_dump_ns && !program_has_ended))
        return NULL;
    char *reason = find_slow_range(watch);
    if (!reason && now >= watch->next_search_ns) {
        watch->next_search_ns = now + SEARCH_NS;
        reason = find_stuck_range(watch, drains, now);
    }
    if (reason)
        watch->next_dump_ns = now + REST_NS;
    return reason;
}

static void say_unused(struct gp_run_folder *folder, const struct gp_trigger *rule)
{
    char *text = rule->first > 1
                     ? gp_format("--capture-range: no process had %" PRIu64 " ranges named '%s'",
                                 rule->first, rule->name)
                     : gp_format("%s: no process had a range named '%s'",
                                 rule->limit_ns ? "--dump-if" : "--capture-range", rule->name);
    gp_add_notice(folder, GP_NOTE, text);
    free(text);
}

void gp_close_triggers(struct gp_trigger_watch *watch)
{
    if (!watch)
        return;
    for (uint32_t i = 0; i < watch->rules.count; i++)
        if (!(watch->shared->used_rules >> i & 1))
            say_unused(watch->folder, &watch->rules.items[i]);
    munmap(watch->shared, sizeof *watch->shared);
    unlink(watch->path);
    free(watch->path);
    free(watch);
}
