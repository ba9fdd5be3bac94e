#include "cli/missing.h"

#include <stdlib.h>

#include "reader/alignment.h"
#include "support/message.h"
#include "support/output.h"

static void say(const char *prefix, const char *text)
{
    struct gp_bytes shown = {0};
    gp_add_printable(&shown, text, strlen(text));
    gp_message("%s%s", prefix, (const char *)shown.items);
    free(shown.items);
}

void gp_say_what_is_missing(const struct gp_catalog *catalog)
{
    size_t rings = 0;
    for (size_t i = 0; i < catalog->remark_count; i++) {
        const struct gp_remark *remark = &catalog->remarks[i];
        if (remark->spoils)
            say("not whole: ", remark->text);
        else if (!strcmp(remark->kind, "overwritten") && !rings++)
            say("", remark->text);
    }
    if (rings > 1)
        gp_message("%zu more of the job's rings did likewise; the table 'losses' has them all",
                   rings - 1);
}

void gp_say_how_clocks_agree(const struct gp_catalog *catalog)
{
    if (catalog->alignment && catalog->alignment->host_count > 1)
        say("", catalog->alignment->text);
}
