/* Follows the records of one image, so that those up to any point can be replaced by their count
 * and by the few that later ones depend on. */
#ifndef GP_COLLECTOR_LEDGER_H
#define GP_COLLECTOR_LEDGER_H

#include "format/ring.h"
#include "format/windows.h"
#include "support/memory.h"
#include "support/table.h"

/* Things that begin in one lane and end in another, so that either half may come first. */
struct gp_halves {
    struct gp_table by_id;
    size_t begun; /* and not yet ended */
};

/* Start it zeroed. */
struct gp_ledger {
    uint64_t events; /* all that have begun; work only once it has its outcome */
    uint64_t samples;
    struct gp_clock_pair latest; /* of the times in ticks, and of those in ns */
    struct gp_table lanes;
    struct gp_halves launches;
    struct gp_halves ranges;
    struct gp_table thread_names;
    uint64_t switches[GP_SWITCH_SKIPS + 1][4]; /* the last record of each subject */
    uint32_t sweeps;
    size_t early_ends; /* since the last sweep */
    /* What began around a loss may have ended in it, and must not look like a hang for ever. */
    struct gp_doubt {
        uint32_t first_sweep;
        uint32_t last_sweep;
        uint64_t until_ticks; /* 0 if there is none */
    } doubt;
};

/* `records` are those of `block`. The blocks of a lane must come in order. */
void gp_ledger_add(struct gp_ledger *ledger, const struct gp_block *block, const uint8_t *records,
                   size_t size);

/* After all chunks were added, open ones too: forgets the halves whose others will never come. */
void gp_ledger_sweep(struct gp_ledger *ledger);
bool gp_ledger_needs_sweep(const struct gp_ledger *ledger);

/* Adds a struct gp_position for each lane. Returns how many events are not carried over. */
uint64_t gp_ledger_positions(const struct gp_ledger *ledger, struct gp_bytes *positions);

/* Hands over what is still open, a block at a time. False as soon as `take` returns that. */
typedef bool gp_carried_taker(void *context, struct gp_block block, const struct gp_bytes *records);
bool gp_ledger_carry(const struct gp_ledger *ledger, gp_carried_taker *take, void *context);

void gp_ledger_free(struct gp_ledger *ledger);

#endif
