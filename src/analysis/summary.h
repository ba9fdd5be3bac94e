/* Where the time went: a recording's rows, summed by name and by physical device. */
#ifndef GP_ANALYSIS_SUMMARY_H
#define GP_ANALYSIS_SUMMARY_H

#include "analysis/busy.h"
#include "analysis/counter_sums.h"
#include "analysis/durations.h"
#include "analysis/estimates.h"
#include "analysis/findings/findings.h"
#include "analysis/hot_spots.h"
#include "analysis/html/overview.h"
#include "analysis/idle/idle.h"
#include "analysis/ranks/ranks.h"
#include "analysis/stack_sums.h"
#include "reader/hosts.h"

/* Of each section. Rows with later names, or with none, are summed as "other". */
#define GP_NAME_LIMIT GP_MARKER_NAME_LIMIT

/* X(section, its key in JSON and CSV, its heading) */
#define GP_SECTIONS(X)                     \
    X(KERNELS, "kernels", "Kernels")       \
    X(COPIES, "copies", "Copies")          \
    X(COMMANDS, "commands", "Commands")    \
    X(WAITS, "waits", "Waits on a device") \
    X(CALLS, "calls", "Calls")             \
    X(RANGES, "ranges", "Ranges")          \
    X(MARKS, "marks", "Marks")

enum gp_section_id {
#define X(section, key, heading) GP_SECTION_##section,
    GP_SECTIONS(X)
#undef X
    GP_SECTION_COUNT
};

extern const char *const gp_section_keys[GP_SECTION_COUNT];

/* What is merely added up. */
#define GP_SUMS(X)                                                     \
    X(count)       /* rows; `durations` counts the timed ones */       \
    X(unfinished)  /* spans are then clipped, and work is not timed */ \
    X(failed)      /* work that ended without times */                 \
    X(inner)       /* calls made inside another call */                \
    X(inner_ns)    /* of those */                                      \
    X(nested)      /* ranges that have a self time */                  \
    X(self_ns)     /* of those */                                      \
    X(sized)       /* work that has a size */                          \
    X(bytes)       /* of that */                                       \
    X(timed_bytes) /* of work that has both a size and times */        \
    X(sized_ns)    /* of the same */                                   \
    X(pageable)    /* copies */

/* Device work, other than waits, that was launched inside a range. */
struct gp_owned {
    uint64_t count;
    uint64_t timed;
    uint64_t total_ns;
    struct gp_estimate *estimate; /* NULL without --light, like those below */
};

/* All rows of a section that have one name. */
struct gp_entry {
    struct gp_durations durations;
#define X(sum) uint64_t sum;
    GP_SUMS(X)
#undef X
    struct gp_owned owned;
    struct gp_estimate *estimate;
    const char *name;
    const char *short_name;
    const char *symbol;
    enum gp_api api;
    bool is_other;
};

struct gp_section {
    GP_ARRAY(struct gp_entry) entries; /* the largest total or device time first; "other" last */
};

struct gp_device_summary {
    const struct gp_device *view; /* that names it */
    uint32_t process_count;
    uint64_t untimed; /* work */
    struct gp_busy busy;
    uint64_t paused_ns; /* between its first work and its last */
    struct gp_estimate *estimate;
};

/* Its text is the reader's, which must stay open. */
struct gp_summary {
    struct gp_reader *reader;
    const struct gp_catalog *catalog;
    uint64_t wall_ns; /* 0 if unknown */
    struct gp_section sections[GP_SECTION_COUNT];
    GP_ARRAY(struct gp_device_summary) devices; /* by gp_device.physical */
    struct gp_counter_sums counters;
    struct gp_counter_sums readings;
    uint64_t timed_by_counter; /* kernels */
    struct gp_sampled sampled;
    struct gp_hot_spots hot; /* without lines, until gp_find_hot_lines */
    struct gp_stack_sums stacks;
    uint64_t lost_samples;
    bool lacks_owners; /* the tree of ranges was full */
    struct gp_coverage coverage;
    struct gp_ranks ranks;
    struct gp_idle idle;
    struct gp_findings findings;
    struct gp_overview *overview; /* NULL unless it is for the page */
};

/* Reads what gp_reader_survey found. The result is the same for any team, whose other members call
 * gp_help_summarize. */
void gp_summarize(struct gp_summary *summary, struct gp_reader *whole,
                  const struct gp_selection *selection, const struct gp_team *team,
                  bool is_for_page);
void gp_help_summarize(struct gp_reader *whole, const struct gp_selection *selection,
                       const struct gp_team *team, bool is_for_page);
void gp_summary_free(struct gp_summary *summary);

/* Leaves out `owned`: one range may be inside the other. */
void gp_entry_merge(struct gp_entry *into, const struct gp_entry *from);
void gp_entry_free(struct gp_entry *entry);

/* Whether these were measured. */
static inline bool gp_has_self_time(const struct gp_entry *range)
{
    return range->nested == range->count;
}

static inline bool gp_knows_owners(const struct gp_summary *summary)
{
    return !summary->lacks_owners;
}

/* Kernels that are counted run one at a time, with waits between them. */
static inline bool gp_knows_idle_time(const struct gp_summary *summary)
{
    return !summary->counters.values;
}

static inline bool gp_is_sampled(const struct gp_summary *summary)
{
    return summary->sampled.kernels || summary->sampled.host || summary->sampled.stacks;
}

bool gp_has_device_time(const struct gp_summary *summary, const struct gp_entry *range);

/* Needs sized_ns above 0. */
static inline double gp_bytes_per_second(const struct gp_entry *entry)
{
    return 1e9 * (double)entry->timed_bytes / (double)entry->sized_ns;
}

#endif
