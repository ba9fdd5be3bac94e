/* What only the page needs of the rows: when things ran, and under which ranges. Make one for each
 * summary; begin, take rows and end for a host; or merge what the hosts saved. */
#ifndef GP_ANALYSIS_HTML_OVERVIEW_H
#define GP_ANALYSIS_HTML_OVERVIEW_H

#include "reader/parcel.h"

struct gp_overview;

/* `host_count` is that of the whole recording. */
struct gp_overview *gp_overview_new(size_t host_count);
void gp_overview_free(struct gp_overview *overview); /* or NULL */

void gp_overview_begin(struct gp_overview *overview, struct gp_reader *reader);
void gp_overview_take_call(struct gp_overview *overview, const struct gp_call_row *row);
void gp_overview_take_range(struct gp_overview *overview, const struct gp_range_row *row);
void gp_overview_take_work(struct gp_overview *overview, const struct gp_work_row *row);
void gp_overview_end_host(struct gp_overview *overview);

/* After the sections, which give the names their ids. */
void gp_overview_save(struct gp_overview *overview, struct gp_parcel *parcel);
void gp_overview_merge(struct gp_overview *overview, struct gp_parcel *parcel);

#endif
