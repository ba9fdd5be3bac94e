#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "export/export.h"
#include "support/memory.h"
#include "support/message.h"
#include "support/output.h"

static const char usage[] =
    "usage: gpuprof export REC --format FORMAT -o PATH\n"
    "\n"
    "Write a recording in a format that other tools read.\n"
    "\n"
    "  --format perfetto  a timeline for https://ui.perfetto.dev\n"
    "  --format chrome    the same timeline as Chrome's JSON; larger and slower to load\n"
    "  --format csv       a folder with one file for each table\n"
    "  -o, --output PATH  the file or folder to write; - sends a timeline to standard output\n";

#define FORMATS(X) X(perfetto) X(chrome) X(csv)

/* A browser gives Perfetto 4 GiB, and about this many slices fill half of that. */
#define BROWSER_EVENT_LIMIT 10000000

static const char *const format_names[] = {
#define X(format) #format,
    FORMATS(X)
#undef X
        NULL};

static void (*const exporters[])(struct gp_reader *reader, const char *path) = {
#define X(format) gp_export_##format,
    FORMATS(X)
#undef X
};

static int choose_format(const char *name)
{
    static const char *const planned[] = {"sqlite", "otf2", "folded"};
    for (size_t i = 0; i < GP_COUNT_OF(planned); i++)
        if (!strcasecmp(name, planned[i]))
            gp_fatal("this version cannot export %s; use perfetto, chrome or csv", planned[i]);
    return gp_choice("--format", name, format_names);
}

static void say_what_is_missing(const struct gp_catalog *catalog)
{
    struct gp_bytes text = {0};
    for (size_t i = 0; i < catalog->remark_count; i++) {
        const struct gp_remark *remark = &catalog->remarks[i];
        if (remark->spoils) {
            text.count = 0;
            gp_add_printable(&text, remark->text, strlen(remark->text));
            gp_message("not whole: %s", (const char *)text.items);
        }
    }
    free(text.items);
}

static void warn_if_too_long(const struct gp_catalog *catalog)
{
    uint64_t events =
        catalog->calls + catalog->ranges + catalog->kernels + catalog->copies + catalog->commands;
    if (events > BROWSER_EVENT_LIMIT)
        gp_message("%" PRIu64 " events may be more than Perfetto can load in a browser; if so, "
                   "open the file with its 'trace_processor --httpd'",
                   events);
}

int gp_command_export(int argc, char **argv)
{
    enum {
        FORMAT = 256
    };
    static const struct option options[] = {{"format", required_argument, NULL, FORMAT},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    int format = -1;
    const char *path = "";
    for (int option; (option = gp_next_option(argc, argv, options, usage, 0)) != -1;) {
        if (option == FORMAT)
            format = choose_format(optarg);
        else
            path = optarg;
    }
    const char *recording = gp_recording_operand(argc, argv);
    if (format < 0)
        gp_fatal("export needs --format perfetto, chrome or csv");
    if (!*path)
        gp_fatal("export needs -o and the path to write; see 'gpuprof export --help'");

    struct gp_reader *reader = gp_reader_open(recording);
    if (!reader)
        return GP_EXIT_BAD_INPUT;
    exporters[format](reader, path);
    say_what_is_missing(gp_reader_catalog(reader));
    if (exporters[format] != gp_export_csv)
        warn_if_too_long(gp_reader_catalog(reader));
    gp_reader_close(reader);
    return 0;
}
