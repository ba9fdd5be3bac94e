#include "analysis/html/page.h"

#include "analysis/html/data.h"
#include "support/message.h"

/* The build makes these with page/embed.py. */
extern const char gp_page_head[], gp_page_tail[];

void gp_report_html(struct gp_output *output, const struct gp_summary *summary)
{
#ifdef GP_LACKS_DYGRAPHS
    gp_message("the page has no timeline: " GP_LACKS_DYGRAPHS);
#endif
    gp_put_text(output, gp_page_head);
    output->is_in_html = true;
    gp_put_page_data(output, summary);
    gp_put_text(output, gp_page_tail);
}
