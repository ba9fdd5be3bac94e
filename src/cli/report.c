#include "analysis/verdict.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "support/message.h"

static const char usage[] = "usage: gpuprof report RECORDING\n";

int gp_command_report(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    gp_next_option(argc, argv, options, usage, false);
    struct gp_reader *reader = gp_reader_open(gp_recording_operand(argc, argv));
    if (!reader)
        return GP_EXIT_BAD_INPUT;
    gp_reader_read(reader, &(struct gp_visitor){0});
    struct gp_output *output = gp_output_open(NULL);
    gp_print_verdict(output, gp_reader_catalog(reader), "");
    gp_output_close(output);
    gp_reader_close(reader);
    return 0;
}
