/* The formats of `gpuprof report`. docs/report.md describes them. */
#ifndef GP_ANALYSIS_REPORT_H
#define GP_ANALYSIS_REPORT_H

#include "analysis/summary.h"
#include "support/output.h"

/* The `top` names of each section; 0 for as many as fit on one screen. */
void gp_report_text(struct gp_output *output, const struct gp_summary *summary, size_t top);

void gp_report_csv(struct gp_output *output, const struct gp_summary *summary);
void gp_report_json(struct gp_output *output, const struct gp_summary *summary);

#endif
