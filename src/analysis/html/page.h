/* The report as one HTML file. Its markup, style and scripts are in page/. */
#ifndef GP_ANALYSIS_HTML_PAGE_H
#define GP_ANALYSIS_HTML_PAGE_H

#include "analysis/summary.h"
#include "support/output.h"

void gp_report_html(struct gp_output *output, const struct gp_summary *summary);

#endif
