/* The estimates of --light in a report. */
#ifndef GP_ANALYSIS_ESTIMATES_REPORT_H
#define GP_ANALYSIS_ESTIMATES_REPORT_H

#include "analysis/json.h"
#include "analysis/summary.h"

/* After an empty line, with at most `most` names of each section. Nothing if there are none. */
void gp_print_estimates(struct gp_output *output, const struct gp_summary *summary, size_t most,
                        size_t width);

/* The members "coverage" and, with --light, "estimates": the totals of whole sections. */
void gp_json_estimates(struct gp_json *json, const struct gp_summary *summary);

#endif
