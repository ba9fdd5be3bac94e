#include "cli/span.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "cli/options.h"
#include "format/clock.h"
#include "support/memory.h"
#include "support/message.h"

struct gp_moment gp_parse_moment(const char *option, const char *text)
{
    bool is_from_the_end = *text == '-' && (isdigit((unsigned char)text[1]) || text[1] == '.');
    return (struct gp_moment){true, is_from_the_end, gp_duration(option, text + is_from_the_end)};
}

static uint64_t time_of(const struct gp_catalog *catalog, struct gp_moment moment)
{
    if (!moment.is_from_the_end)
        return catalog->begin_ns + moment.ns;
    uint64_t end_ns = gp_known_end(catalog);
    return end_ns - GP_MIN(moment.ns, end_ns);
}

struct gp_window gp_window_between(const struct gp_catalog *catalog, struct gp_moment from,
                                   struct gp_moment to)
{
    struct gp_window window = {from.ns || from.is_from_the_end ? time_of(catalog, from) : 0,
                               to.is_given ? time_of(catalog, to) : UINT64_MAX};
    if (window.from_ns > window.to_ns)
        gp_fatal("--from is later than --to");
    return window;
}

struct gp_seconds gp_seconds(uint64_t ns)
{
    struct gp_seconds seconds;
    char *end = seconds.text + snprintf(seconds.text, sizeof seconds.text, "%" PRIu64 ".%09" PRIu64,
                                        ns / GP_NS_PER_S, ns % GP_NS_PER_S);
    while (end[-1] == '0')
        end--;
    memcpy(end - (end[-1] == '.'), "s", sizeof "s");
    return seconds;
}
