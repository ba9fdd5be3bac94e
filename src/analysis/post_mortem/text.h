/* The post-mortem of the text report, after an empty line; nothing if the job has none. */
#ifndef GP_ANALYSIS_POST_MORTEM_TEXT_H
#define GP_ANALYSIS_POST_MORTEM_TEXT_H

#include "analysis/summary.h"

/* In about `most_lines`, or with every detail of `top` groups. */
void gp_add_post_mortem(struct gp_bytes *text, const struct gp_summary *summary, size_t width,
                        size_t most_lines, size_t top);

#endif
