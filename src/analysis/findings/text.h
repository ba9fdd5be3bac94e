/* The findings in the text report. */
#ifndef GP_ANALYSIS_FINDINGS_TEXT_H
#define GP_ANALYSIS_FINDINGS_TEXT_H

#include "analysis/findings/findings.h"

/* As many as fit in `most_lines`, the later ones by their titles alone. Adds nothing if none
 * does, and else an empty line first. */
void gp_add_findings(struct gp_bytes *text, const struct gp_findings *findings, size_t width,
                     size_t most_lines);

/* For the head of a report that lists none; from malloc. */
char *gp_describe_findings(const struct gp_findings *findings);

#endif
