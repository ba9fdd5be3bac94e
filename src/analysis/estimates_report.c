#include "analysis/estimates_report.h"

#include <stdlib.h>

#include "analysis/figures.h"
#include "analysis/grid.h"

#define COLUMNS 4
#define LAST_SAMPLED_SECTION GP_SECTION_CALLS /* ranges and marks are all there */

/* It includes the names that are too rare for estimates of their own. Free it. */
static struct gp_estimate *sum_of(const struct gp_section *section)
{
    struct gp_estimate *sum = NULL;
    for (size_t i = 0; i < section->entries.count; i++)
        gp_merge_estimate(&sum, section->entries.items[i].estimate);
    return sum;
}

/* ---- Text ---- */

static void fill(struct gp_grid_line *line, const struct gp_summary *summary,
                 const struct gp_estimate *estimate)
{
    struct gp_estimated count = gp_estimated(&summary->coverage, estimate, GP_ESTIMATED_COUNT);
    struct gp_estimated time = gp_estimated(&summary->coverage, estimate, GP_ESTIMATED_NS);
    for (size_t i = 0; i < COLUMNS; i++)
        line->cells[i] = gp_figure(GP_NOT_MEASURED);
    if (count.is_known)
        line->cells[0] = gp_figure("~%s", gp_grouped(count.value).text);
    if (!time.is_known || !time.value) /* none was timed */
        return;
    line->cells[1] = gp_figure("~%s", gp_duration_figure(time.value).text);
    line->cells[2] = gp_figure("+-%s", gp_share_figure(time.error, time.value).text);
    line->cells[3] = gp_share_figure(time.value, summary->wall_ns);
}

static bool is_known(const struct gp_summary *summary, const struct gp_estimate *estimate)
{
    return gp_estimated(&summary->coverage, estimate, GP_ESTIMATED_COUNT).is_known;
}

static void add_devices(struct gp_grid *grid, const struct gp_summary *summary, size_t most)
{
    for (size_t i = 0; i < GP_MIN(summary->devices.count, most); i++) {
        const struct gp_device_summary *device = &summary->devices.items[i];
        const struct gp_device *view = device->view;
        bool with_host = summary->catalog->host_count > 1;
        fill(gp_add_grid_line(grid, "%s%s%s %u busy", with_host ? view->process->host : "",
                              with_host ? " " : "", gp_api_name(view->api), view->number),
             summary, device->estimate);
    }
}

static void add_section(struct gp_grid *grid, const struct gp_summary *summary,
                        enum gp_section_id id, size_t most)
{
    const struct gp_section *section = &summary->sections[id];
    struct gp_estimate *sum = sum_of(section);
    if (sum)
        fill(gp_add_grid_line(grid, "All %s", gp_section_keys[id]), summary, sum);
    free(sum);
    for (size_t i = 0; i < section->entries.count && most; i++) {
        const struct gp_entry *entry = &section->entries.items[i];
        if (entry->is_other || !is_known(summary, entry->estimate))
            continue;
        struct gp_grid_line *line =
            gp_add_grid_line(grid, "  %s", entry->short_name ? entry->short_name : entry->name);
        line->full_name = entry->name;
        fill(line, summary, entry->estimate);
        most--;
    }
}

static void add_ranges(struct gp_grid *grid, const struct gp_summary *summary, size_t most)
{
    const struct gp_section *ranges = &summary->sections[GP_SECTION_RANGES];
    for (size_t i = 0; gp_knows_owners(summary) && i < ranges->entries.count && most; i++) {
        const struct gp_entry *range = &ranges->entries.items[i];
        if (range->is_other || !is_known(summary, range->owned.estimate))
            continue;
        fill(gp_add_grid_line(grid, "Device work of %s", range->name), summary,
             range->owned.estimate);
        most--;
    }
}

void gp_print_estimates(struct gp_output *output, const struct gp_summary *summary, size_t most,
                        size_t width)
{
    static const struct gp_short_text headings[COLUMNS] = {
        {"count"}, {"total"}, {"error"}, {"%wall"}};
    if (!gp_has_estimates(&summary->coverage))
        return;
    struct gp_grid grid = {0};
    memcpy(gp_add_grid_line(&grid, "Estimates for all of the time")->cells, headings,
           sizeof headings);
    add_devices(&grid, summary, most);
    for (unsigned id = 0; id <= LAST_SAMPLED_SECTION; id++)
        add_section(&grid, summary, id, most);
    add_ranges(&grid, summary, most);
    gp_print_grids(output, &grid, 1, width, true);
}

/* ---- JSON ---- */

static void put_section(struct gp_json *json, const struct gp_summary *summary,
                        enum gp_section_id id)
{
    struct gp_estimate *sum = sum_of(&summary->sections[id]);
    struct gp_estimated count = gp_estimated(&summary->coverage, sum, GP_ESTIMATED_COUNT);
    struct gp_estimated time = gp_estimated(&summary->coverage, sum, GP_ESTIMATED_NS);
    free(sum);
    gp_json_open(json, gp_section_keys[id], '{');
    gp_json_number_or_null(json, "count", count.is_known, count.value);
    gp_json_number_or_null(json, "total_ns", time.value, time.value);
    gp_json_number_or_null(json, "error_ns", time.value, time.error);
    gp_json_close(json, '}');
}

void gp_json_estimates(struct gp_json *json, const struct gp_summary *summary)
{
    gp_json_open(json, "coverage", '{');
#define X(sum) gp_json_number(json, #sum, summary->coverage.sum);
    GP_COVERAGE_SUMS(X)
#undef X
    gp_json_close(json, '}');
    if (!summary->coverage.light_processes)
        return;
    gp_json_open(json, "estimates", '{');
    for (unsigned id = 0; id <= LAST_SAMPLED_SECTION; id++)
        put_section(json, summary, id);
    gp_json_close(json, '}');
}
