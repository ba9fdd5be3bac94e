/* The options for filters and renaming, which every command that reads rows takes. */
#ifndef GP_CLI_FILTERS_H
#define GP_CLI_FILTERS_H

#include <getopt.h>

#include "reader/selection.h"

/* X(option, its name, argument, line of help) */
#define GP_FILTERS(X)                                                                           \
    X(RANK, "rank", required, " N,N-M,N-        only the processes of these ranks")             \
    X(RANGE, "range", required, " NAME[:N[-M]]   only those ranges, and what began in them")    \
    X(KERNEL, "kernel", required, " TEXT          only kernels whose name holds TEXT")          \
    X(EXCLUDE, "exclude-kernel", required, " TEXT  none of those")                              \
    X(DISPATCH, "dispatch", required, " N,N-M,N-    only kernels with these dispatch numbers")  \
    X(DEVICE, "device", required, " N,N-M,N-      only the work of these devices")              \
    X(CALL, "call", required, " NAME,...        only calls of these functions")                 \
    X(NAMES, "kernel-names", required, " FORM    full (the default), base or mangled")          \
    X(BY_RANGE, "rename-by-range", no, "      name a kernel after the range around its launch") \
    X(ALIGN, "align-on", required,                                                              \
      " NAME        align hosts by a range that all ranks leave together")

enum {
    GP_BEFORE_FILTERS = 1024, /* above each command's own */
#define X(option, name, argument, help) GP_FILTER_##option,
    GP_FILTERS(X)
#undef X
};

#define GP_FILTER_OPTION(option, name, argument, help) \
    {name, argument##_argument, NULL, GP_FILTER_##option},
#define GP_FILTER_HELP(option, name, argument, help) "  --" name help "\n"

/* The end of a list of struct option, and of a usage text. */
#define GP_FILTER_OPTIONS        \
    GP_FILTERS(GP_FILTER_OPTION) \
    {                            \
        0                        \
    }
#define GP_FILTER_USAGE "\nFilters may be repeated:\n" GP_FILTERS(GP_FILTER_HELP)

/* For what gp_next_option returned. False if that is no filter. */
bool gp_take_filter(struct gp_selection *selection, int option);

/* Takes apart a `list` such as "1,5-9,20-". */
void gp_add_intervals(struct gp_intervals *intervals, const char *option, char *list);

/* Takes apart NAME[:N[-[M]]], in place. Any other colon is part of the name. */
struct gp_range_choice gp_parse_range_choice(const char *option, char *text);

#endif
