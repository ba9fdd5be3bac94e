/* The parts of the text report that are about ranks. Each adds nothing if it
 * has nothing to say, and else an empty line first. */
#ifndef GP_ANALYSIS_RANKS_TEXT_H
#define GP_ANALYSIS_RANKS_TEXT_H

#include "analysis/grid.h"
#include "analysis/summary.h"

/* The imbalance, and who waits for whom in at most `most_waits` places. */
void gp_add_waits(struct gp_bytes *text, const struct gp_summary *summary, size_t width,
                  size_t most_waits);

/* The lines that the ranks' grid could use; 0 if it would have no figures. */
size_t gp_rank_lines(const struct gp_ranks *ranks);

/* Every rank, or else the extremes and the median. */
void gp_fill_ranks(struct gp_grid *grid, const struct gp_summary *summary, size_t lines);

#endif
