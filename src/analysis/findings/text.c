#include "analysis/findings/text.h"

#include <stdlib.h>

#include "analysis/figures.h"

#define INDENT "   "

/* The first `explained` in full, and titles up to `shown`. */
static void add_list(struct gp_bytes *text, const struct gp_findings *findings, size_t width,
                     size_t explained, size_t shown)
{
    gp_bytes_print(text, "\nFindings, with what each could save of the %s past start-up%s\n",
                   gp_duration_figure(findings->steady_ns).text,
                   explained < findings->count ? " (more: --top)" : "");
    for (size_t i = 0; i < shown; i++) {
        const struct gp_finding *finding = &findings->list[i];
        gp_bytes_print(text, "%zu. %s: up to %s (%s)%s\n", i + 1, finding->title,
                       gp_duration_figure(finding->saving_ns).text,
                       gp_share_figure(finding->saving_ns, findings->steady_ns).text,
                       finding->overlaps ? ", which others may share" : "");
        if (i < explained) {
            gp_add_wrapped(text, INDENT, INDENT, (const char *)finding->evidence.items, width);
            gp_add_wrapped(text, INDENT, INDENT, finding->advice, width);
        }
    }
    if (findings->note && explained == findings->count)
        gp_add_wrapped(text, "", "", findings->note, width);
}

void gp_add_findings(struct gp_bytes *text, const struct gp_findings *findings, size_t width,
                     size_t most_lines)
{
    size_t start = text->count, count = findings->count;
    /* The advice for the first is worth more than the titles of the rest. */
    for (size_t explained = count + 1; count && explained--;) {
        for (size_t shown = count; shown >= (explained > 1 ? count : 1); shown--) {
            text->count = start;
            add_list(text, findings, width, explained, shown);
            if (gp_lines_taken((const char *)text->items + start, width) <= most_lines)
                return;
        }
    }
    text->count = start;
}

char *gp_describe_findings(const struct gp_findings *findings)
{
    if (findings->count)
        return gp_format("%zu; see --top", findings->count);
    return gp_format("%s%s", findings->note && findings->steady_ns ? "None. " : "",
                     findings->note ?: "None");
}
