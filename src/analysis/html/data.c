#include "analysis/html/data.h"

#include <stdlib.h>

#include "analysis/html/overview_state.h"
#include "analysis/report.h"

#define LIST_BYTES (1 << 20) /* to begin with */
#define LEAST_LIST_BYTES 1000
#define HISTOGRAMS 1000 /* of a section */

static void put_figures(struct gp_json *json, const char *key, const uint64_t *numbers,
                        size_t count)
{
    gp_json_open(json, key, '[');
    for (size_t i = 0; i < count; i++)
        gp_json_number(json, NULL, numbers[i]);
    gp_json_close(json, ']');
}

static uint64_t left_out_of(const struct gp_json_bounds *bounds, const char *member)
{
    for (size_t i = 0; i < bounds->cuts.count; i++)
        if (!strcmp(bounds->cuts.items[i].member, member))
            return bounds->cuts.items[i].items;
    return 0;
}

static void put_histograms(struct gp_json *json, const struct gp_summary *summary)
{
    gp_json_open(json, "histograms", '{');
    for (size_t id = 0; id < GP_SECTION_MARKS; id++) {
        const struct gp_section *section = &summary->sections[id];
        size_t shown = section->entries.count - left_out_of(json->bounds, gp_section_keys[id]);
        gp_json_open(json, gp_section_keys[id], '[');
        for (size_t i = 0; i < GP_MIN(shown, HISTOGRAMS); i++) {
            if (!section->entries.items[i].durations.count) {
                gp_json_number_or_null(json, NULL, false, 0);
                continue;
            }
            struct gp_histogram histogram =
                gp_durations_histogram(&section->entries.items[i].durations);
            gp_json_open(json, NULL, '{');
            put_figures(json, "edges_ns", histogram.edges_ns, histogram.bars + 1);
            put_figures(json, "counts", histogram.counts, histogram.bars);
            gp_json_close(json, '}');
        }
        gp_json_close(json, ']');
    }
    gp_json_close(json, '}');
}

static void put_sums_of_last(struct gp_json *json, const struct gp_section *section, size_t items)
{
    uint64_t count = 0, total_ns = 0, timed = 0;
    for (size_t i = section->entries.count - items; i < section->entries.count; i++) {
        count += section->entries.items[i].count;
        timed += section->entries.items[i].durations.count;
        total_ns += section->entries.items[i].durations.total;
    }
    gp_json_number(json, "count", count);
    gp_json_number_or_null(json, "total_ns", timed, total_ns);
}

static void put_left_out(struct gp_json *json, const struct gp_summary *summary)
{
    gp_json_open(json, "left_out", '{');
    for (size_t i = 0; i < json->bounds->cuts.count; i++) {
        const struct gp_json_cut *cut = &json->bounds->cuts.items[i];
        gp_json_open(json, cut->member, '{');
        gp_json_number(json, "items", cut->items);
        for (size_t id = 0; id < GP_SECTION_COUNT; id++)
            if (!strcmp(cut->member, gp_section_keys[id]))
                put_sums_of_last(json, &summary->sections[id], cut->items);
        gp_json_close(json, '}');
    }
    gp_json_close(json, '}');
}

static void put_data(struct gp_output *output, const struct gp_summary *summary,
                     uint64_t list_bytes)
{
    struct gp_json_bounds bounds = {.list_bytes = list_bytes};
    struct gp_json json = gp_json_begin(output);
    json.bounds = &bounds;
    gp_json_report(&json, summary);
    put_histograms(&json, summary);
    gp_json_annotated(&json, summary);
    bounds.list_bytes = GP_PAGE_DATA_LIMIT; /* these have bounds of their own */
    gp_json_flames(&json, summary, list_bytes / 2);
    gp_json_timeline(&json, summary);
    gp_json_heat_map(&json, summary);
    put_left_out(&json, summary);
    gp_json_end(&json);
    free(bounds.cuts.items);
}

/* Few lists of a recording are long, so they get all the room that trials show there to be. */
void gp_put_page_data(struct gp_output *output, const struct gp_summary *summary)
{
    char *buffer = gp_allocate(GP_OUTPUT_BUFFER);
    uint64_t list_bytes = LIST_BYTES;
    for (;;) {
        struct gp_output trial = *output;
        trial.descriptor = -1;
        trial.flushed = 0;
        trial.buffer = trial.next = buffer;
        trial.limit = buffer + GP_OUTPUT_BUFFER;
        put_data(&trial, summary, list_bytes);
        uint64_t size = gp_output_size(&trial);
        if (size <= GP_PAGE_DATA_LIMIT || list_bytes < LEAST_LIST_BYTES)
            break;
        list_bytes = list_bytes * GP_PAGE_DATA_LIMIT / size * 4 / 5;
    }
    free(buffer);
    put_data(output, summary, list_bytes);
}
