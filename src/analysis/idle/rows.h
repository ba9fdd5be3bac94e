/* Idle time and the profiler's cost in a report. */
#ifndef GP_ANALYSIS_IDLE_ROWS_H
#define GP_ANALYSIS_IDLE_ROWS_H

#include "analysis/json.h"
#include "analysis/summary.h"

/* Each is one line for the head of the text report, without a label or a newline, from malloc; or
 * NULL. The first names as many causes as fit in `width`. */
char *gp_describe_idle(const struct gp_summary *summary, size_t width);
char *gp_describe_overhead(const struct gp_summary *summary);

/* The members "idle", "idle_causes", "idle_note" and "overhead". `most_devices` cuts the first. */
void gp_json_idle(struct gp_json *json, const struct gp_summary *summary, size_t most_devices);

/* The CSV rows, which need only the columns that every report has. */
struct list;
struct row;
void gp_put_idle(const struct gp_summary *summary,
                 void (*put)(void *writer, const struct list *list, const struct row *row),
                 void *writer);

#endif
