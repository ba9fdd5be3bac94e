/* A summary in the making: of the rows of one host, or of what the hosts' tallies saved. */
#ifndef GP_ANALYSIS_TALLY_H
#define GP_ANALYSIS_TALLY_H

#include "analysis/summary.h"

#define GP_OTHER 0 /* the key of rows that have no entry of their own */

/* Set `summary`, and zero the rest. */
struct gp_tally {
    struct gp_summary *summary;
    GP_ARRAY(uint32_t) places[GP_SECTION_COUNT]; /* key -> 1 + the index of its entry */
    GP_ARRAY(struct gp_owned) owned;             /* by range path */
    struct gp_estimator *estimator;              /* while it takes rows of --light */
};

/* ---- tally.c ---- */

/* Reads all rows of the summary's reader. */
void gp_take_rows(struct gp_tally *tally);
void gp_tally_free(struct gp_tally *tally);

static inline size_t gp_key_of_call(struct gp_name name, enum gp_api api)
{
    return name.id ? (size_t)name.id * GP_API_COUNT + api : GP_OTHER;
}

static inline struct gp_entry *gp_find_entry(const struct gp_tally *tally,
                                             enum gp_section_id section, size_t key)
{
    uint32_t place = key < tally->places[section].count ? tally->places[section].items[key] : 0;
    return place ? &tally->summary->sections[section].entries.items[place - 1] : NULL;
}

bool gp_has_room(const struct gp_tally *tally, enum gp_section_id section);

/* `names` has only the members that say what the entry is. Without room, the key is "other". */
struct gp_entry *gp_add_entry(struct gp_tally *tally, enum gp_section_id section, size_t key,
                              const struct gp_entry *names) __attribute__((cold, returns_nonnull));

void gp_add_owned(struct gp_owned *into, const struct gp_owned *from);

/* ---- tally_merge.c ---- */

void gp_save_tally(const struct gp_tally *tally, struct gp_parcel *parcel);
void gp_merge_tally(struct gp_tally *whole, struct gp_parcel *parcel);

#endif
