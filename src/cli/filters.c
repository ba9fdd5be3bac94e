#include "cli/filters.h"

#include "cli/options.h"
#include "support/message.h"

#define SEPARATORS ", "

static struct gp_interval parse_interval(const char *option, char *text, uint64_t least)
{
    char *dash = strchr(text + 1, '-');
    if (dash)
        *dash = 0;
    struct gp_interval interval = {gp_whole_number(option, text, least, UINT64_MAX), UINT64_MAX};
    if (!dash || dash[1])
        interval.last = gp_whole_number(option, dash ? dash + 1 : text, interval.first, UINT64_MAX);
    return interval;
}

static char *first_item(const char *option, char *list, char **rest)
{
    char *item = strtok_r(list, SEPARATORS, rest);
    if (!item)
        gp_fatal("%s needs a value", option);
    return item;
}

#define FOR_EACH_ITEM(item, option, list)                                      \
    for (char *rest = NULL, *(item) = first_item(option, list, &rest); (item); \
         (item) = strtok_r(NULL, SEPARATORS, &rest))

void gp_add_intervals(struct gp_intervals *intervals, const char *option, char *list)
{
    FOR_EACH_ITEM(item, option, list)
    *GP_APPEND(*intervals) = parse_interval(option, item, 0);
}

struct gp_range_choice gp_parse_range_choice(const char *option, char *text)
{
    static const char digits[] = "0123456789";
    struct gp_interval which = {1, UINT64_MAX};
    char *colon = strrchr(text, ':');
    const char *end = colon ? colon + 1 + strspn(colon + 1, digits) : NULL;
    if (colon && end > colon + 1 && (!*end || (*end == '-' && !end[1 + strspn(end + 1, digits)]))) {
        *colon = 0;
        which = parse_interval(option, colon + 1, 1);
    }
    if (!*text)
        gp_fatal("%s needs the name of a range", option);
    return (struct gp_range_choice){text, which.first, which.last};
}

bool gp_take_filter(struct gp_selection *selection, int option)
{
    static const char *const namings[] = {
        [GP_NAMES_FULL] = "full", [GP_NAMES_BASE] = "base", [GP_NAMES_MANGLED] = "mangled", NULL};
    switch (option) {
    case GP_FILTER_RANK:
        gp_add_intervals(&selection->ranks, "--rank", optarg);
        return true;
    case GP_FILTER_RANGE:
        gp_choose_range(selection, gp_parse_range_choice("--range", optarg));
        return true;
    case GP_FILTER_ALIGN:
        selection->align_on = optarg;
        return true;
    case GP_FILTER_KERNEL:
        *GP_APPEND(selection->kernels) = optarg;
        return true;
    case GP_FILTER_EXCLUDE:
        *GP_APPEND(selection->excluded_kernels) = optarg;
        return true;
    case GP_FILTER_DISPATCH:
        gp_add_intervals(&selection->dispatches, "--dispatch", optarg);
        return true;
    case GP_FILTER_DEVICE:
        gp_add_intervals(&selection->devices, "--device", optarg);
        return true;
    case GP_FILTER_CALL:
        FOR_EACH_ITEM(item, "--call", optarg)
        *GP_APPEND(selection->calls) = item;
        return true;
    case GP_FILTER_NAMES:
        selection->naming = gp_choice("--kernel-names", optarg, namings);
        return true;
    case GP_FILTER_BY_RANGE:
        selection->names_kernels_by_range = true;
        return true;
    default:
        return false;
    }
}
