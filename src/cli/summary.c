#include "cli/summary.h"

#include <stdio.h>
#include <stdlib.h>

#include "analysis/verdict.h"
#include "cli/diagnose.h"
#include "collector/environment.h"
#include "format/process.h"
#include "support/message.h"

#define PREFIX "gpuprof: "
#define MAX_COUNTED_BYTES (2 << 20) /* reading more would keep the user waiting */
#define DIAGNOSIS_SECONDS 10

static bool has_started(const struct gp_catalog *catalog, const char *source)
{
    if (!strcmp(source, "markers") && (catalog->ranges || catalog->bytes > MAX_COUNTED_BYTES))
        return true;
    for (size_t i = 0; i < catalog->source_count; i++)
        if (!strcmp(catalog->sources[i].name, source))
            return true;
    return false;
}

/* A source that the user did not name speaks up only if it is broken. */
static void explain_silence(struct gp_output *output, const struct gp_summary_request *request,
                            const struct gp_catalog *catalog, const char *source,
                            const char *heading)
{
    char *entry = gp_format(",%s,", source);
    if (strstr(request->sources, entry) && !has_started(catalog, source)) {
        gp_diagnosis_seconds = DIAGNOSIS_SECONDS;
        gp_diagnose_source(output, source,
                           (struct gp_diagnosis_style){
                               heading, PREFIX "  ",
                               request->sources_were_named ? GP_SHOW_PROBLEMS : GP_SHOW_FAULTS});
    }
    free(entry);
}

static void print_result(struct gp_output *output, const char *recording,
                         const struct gp_catalog *catalog, bool is_counted, int32_t tasks)
{
    struct gp_bytes word = {0}, line = {0};
    gp_add_shell_word(&word, recording);
    gp_bytes_print(&line, PREFIX "recorded ");
    if (is_counted)
        gp_add_event_counts(&line, catalog);
    else
        gp_bytes_print(&line, "%.1f MB", (double)catalog->bytes / 1e6);
    if (tasks > 1)
        gp_bytes_print(&line, " in the first of %d tasks", tasks);
    gp_bytes_print(&line, "; next: gpuprof report ");
    gp_add_printable(&line, (const char *)word.items, word.count);
    gp_print(output, "%s\n", (const char *)line.items);
    free(word.items);
    free(line.items);
}

/* Without what `record` said before the program started. */
static void print_new_remarks(struct gp_output *output, const struct gp_catalog *catalog,
                              const char *said)
{
    GP_ARRAY(struct gp_remark) fresh = {0};
    for (size_t i = 0; i < catalog->remark_count; i++)
        if (!strstr(said, catalog->remarks[i].text))
            *GP_APPEND(fresh) = catalog->remarks[i];
    struct gp_catalog rest = *catalog;
    rest.remarks = fresh.items;
    rest.remark_count = fresh.count;
    gp_print_verdict(output, &rest, PREFIX);
    free(fresh.items);
}

bool gp_print_summary(const struct gp_summary_request *request)
{
    struct gp_reader *reader = gp_reader_open_run(request->recording, request->run);
    if (!reader)
        return false;
    const struct gp_catalog *catalog = gp_reader_catalog(reader);
    bool is_counted = catalog->bytes <= MAX_COUNTED_BYTES;
    if (is_counted)
        gp_reader_read(reader, &(struct gp_visitor){.checks_samples = true});
    else
        gp_reader_skim(reader);
    struct gp_output *output = gp_output_open_stderr();
    print_new_remarks(output, catalog, request->notices);
    struct gp_identity own = {0};
    gp_find_rank(&own);
    bool problems_only = request->problems_only || own.rank > 0; /* one summary for a job */
    bool is_empty =
        is_counted && !(gp_event_count(catalog) + catalog->host_samples + catalog->loss_count);
    if (request->sources_were_named || (is_empty && !problems_only)) {
#define X(source, what) \
    explain_silence(output, request, catalog, source, PREFIX "no " what " were recorded\n");
        GP_SOURCES(X)
#undef X
    }
    bool missed_all = request->is_light && is_counted &&
                      !(catalog->kernels + catalog->copies + catalog->commands);
    if (missed_all && !problems_only)
        gp_put_text(output, PREFIX "no device work fell into a window of --light, which is for "
                                   "runs of some seconds or more\n");
    else if (is_empty && !problems_only && !request->sources_were_named)
        gp_put_text(output, PREFIX "'gpuprof doctor' lists what this machine can record\n");
    if (!problems_only)
        print_result(output, request->recording, catalog, is_counted, own.rank_count);
    gp_output_close(output);
    bool goes_on = false;
    for (size_t i = 0; i < catalog->remark_count; i++)
        goes_on |= !strcmp(catalog->remarks[i].kind, "running");
    gp_reader_close(reader);
    return goes_on;
}
