/* Makes a recording of ranks with exact times, which no load on the machine can change:
 *
 *     timetable FOLDER < LINES
 *
 *   process RANK RANKS HOST SKEW      what follows is of a new process, whose clock is SKEW ns fast
 *   range|call|kernel BEGIN END NAME
 */
#include <stdio.h>
#include <stdlib.h>

#include "import/builder.h"

#define EPOCH_NS 1700000000000000000

static void add_row(struct gp_builder *builder, const char *kind, struct gp_imported_span span)
{
    if (!strcmp(kind, "range")) {
        gp_add_range(builder, &span, GP_RANGE_NESTED, NULL);
    } else if (!strcmp(kind, "call")) {
        gp_add_call(builder, &(struct gp_imported_call){span, .api = GP_API_CUDA});
    } else {
        struct gp_work what = {.work_class = GP_WORK_KERNEL,
                               .name = gp_name_id(builder, span.name, strlen(span.name))};
        gp_add_work(builder,
                    &(struct gp_imported_work){span.process, what, .begin_ns = span.begin_ns,
                                               .end_ns = span.end_ns});
    }
}

int main(int argc, char **argv)
{
    static struct gp_builder builder;
    if (argc != 2)
        return 2;
    gp_builder_begin(&builder);
    builder.tool = "timetable";
    builder.notes.path = "standard input";
    struct gp_imported_process *process = NULL;
    uint32_t pid = 100;
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        char *rest = line;
        const char *kind = strsep(&rest, " ");
        uint64_t first = strtoull(rest, &rest, 10), second = strtoull(rest, &rest, 10);
        rest++;
        if (!strcmp(kind, "process")) {
            process = gp_find_process(&builder, 1, ++pid, 0);
            process->rank = (int32_t)first;
            process->rank_count = (int32_t)second;
            process->host = gp_keep(&builder, strsep(&rest, " "));
            process->epoch_ns = EPOCH_NS + strtoll(rest, NULL, 10);
            process->command = "solver";
            process->api = GP_API_CUDA;
        } else {
            add_row(&builder, kind,
                    (struct gp_imported_span){process, pid, first, second, strsep(&rest, "\n")});
        }
    }
    return !gp_builder_end(&builder, argv[1]);
}
