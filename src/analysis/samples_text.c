#include "analysis/samples_text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "analysis/figures.h"
#include "analysis/grid.h"
#include "reader/short_name.h"

#define HEAD_INDENT "           "
#define NO_STALL "none" /* the reason of a wave that issued */
#define NAME_WIDTH 40   /* in a sentence */
#define STALL_WIDTH 24
#define PLACE_WIDTH 24 /* to which places are padded */
#define TAB_WIDTH 4
#define DEVICES_SHOWN 8
#define REASONS_SHOWN 3

enum column {
    SAMPLES,
    SHARE,
    LANES,
    ISSUED,
    STALL
};

struct page {
    struct gp_reader *reader;
    const struct gp_hot_spots *hot;
    size_t most;
    size_t kernels; /* the first so many are shown */
    struct gp_heat all;
    const char *without_assembly; /* why, for the first instruction that is shown so */
};

/* ---- Figures ---- */

const char *gp_hot_kernel_name(const struct gp_hot_kernel *kernel)
{
    return kernel->name.size       ? kernel->short_name.text
           : kernel->is_of_runtime ? GP_RUNTIME_FRAME
                                   : GP_UNKNOWN_FRAME;
}

struct gp_short_text gp_lanes_figure(const struct gp_heat *heat)
{
    return heat->masked ? gp_figure("%.1f", (double)heat->lanes / (double)heat->masked)
                        : (struct gp_short_text){{0}};
}

const struct gp_stall *gp_top_stall(const struct gp_heat *heat)
{
    const struct gp_stall *top = heat->stalls;
    return top && !strcmp(top->name, NO_STALL) ? top->next : top;
}

struct gp_short_text gp_stall_figure(const struct gp_heat *heat)
{
    const struct gp_stall *top = gp_top_stall(heat);
    if (!top)
        return (struct gp_short_text){{0}};
    char *name = gp_printable(top->name);
    for (char *at = name; *at; at++) /* a grid counts bytes */
        *at = isascii(*at) ? *at : '?';
    struct gp_short_text figure = gp_figure("%.*s %3.0f%%", STALL_WIDTH, name,
                                            100 * (double)top->samples / (double)heat->samples);
    free(name);
    return figure;
}

char *gp_tidy_code(const char *text, bool keeps_indent)
{
    static const char blanks[] = " \t\r";
    struct gp_bytes tidy = {0};
    int gap = 0;
    for (; keeps_indent && (*text == ' ' || *text == '\t'); text++)
        gap += *text == ' ' ? 1 : TAB_WIDTH;
    gp_add_printable(&tidy, "", 0);
    for (size_t size; (size = strcspn(text += strspn(text, blanks), blanks)); text += size) {
        gp_bytes_print(&tidy, "%*s", gap, "");
        gp_add_printable(&tidy, text, size);
        gap = 1;
    }
    return (char *)tidy.items;
}

/* ---- How it was sampled ---- */

const char *gp_why_no_samples(const struct gp_summary *summary)
{
    return summary->catalog->samples
               ? "the filters leave all out; --dispatch does so with any from NVIDIA"
               : "short ones need a shorter --pc-sampling-interval, and "
                 "'gpuprof doctor' says which devices can be sampled";
}

void gp_print_sampling(struct gp_output *output, const struct gp_summary *summary, size_t width)
{
    const struct gp_hot_spots *hot = &summary->hot;
    struct gp_bytes text = {0};
    for (size_t i = 0; i < GP_MIN(hot->devices.count, DEVICES_SHOWN); i++) {
        const struct gp_sampled_device *device = &hot->devices.items[i];
        const struct gp_sampling_rate *rate = &device->rate;
        text.count = 0;
        gp_bytes_print(&text, "%s on %s %" PRIu32, gp_grouped(device->samples).text,
                       gp_api_name(device->view->api), device->view->number);
        if (rate->method && rate->unit == GP_EVERY_NS)
            gp_bytes_print(&text, ": %s, every %s", gp_sampling_method_name(rate->method),
                           gp_duration_figure(rate->interval).text);
        else if (rate->method)
            gp_bytes_print(&text, ": %s, every %s %s", gp_sampling_method_name(rate->method),
                           gp_grouped(rate->interval).text, gp_sampling_unit_name(rate->unit));
        gp_put_wrapped(output, i ? HEAD_INDENT : "Samples    ", HEAD_INDENT,
                       (const char *)text.items, width);
    }
    free(text.items);
    if (hot->devices.count > DEVICES_SHOWN)
        gp_print(output, HEAD_INDENT "(%zu more devices)\n", hot->devices.count - DEVICES_SHOWN);
    if (!hot->devices.count) {
        char *none = gp_format("none of kernels: %s", gp_why_no_samples(summary));
        gp_put_wrapped(output, "Samples    ", HEAD_INDENT, none, width);
        free(none);
    }
    if (summary->lost_samples)
        gp_print(output, HEAD_INDENT "%s lost, which the shares leave out\n",
                 gp_grouped(summary->lost_samples).text);
}

/* ---- Grids ---- */

static void add_headings(const struct page *page, struct gp_grid *grid, const char *name)
{
    struct gp_short_text *cells = gp_add_grid_line(grid, "%s", name)->cells;
    cells[SAMPLES] = gp_figure("samples");
    cells[SHARE] = gp_figure("share");
    if (page->all.masked)
        cells[LANES] = gp_figure("lanes");
    if (page->all.judged)
        cells[ISSUED] = gp_figure("issued");
    if (page->all.stalls)
        cells[STALL] = gp_figure("top stall");
    grid->optional = 1 << SAMPLES | 1 << ISSUED;
    grid->good_name_width = 52;
}

static void fill_heat(const struct page *page, struct gp_grid_line *line,
                      const struct gp_heat *heat)
{
    line->cells[SAMPLES] = gp_grouped(heat->samples);
    line->cells[SHARE] = gp_share_figure(heat->samples, page->hot->samples);
    line->cells[LANES] = gp_lanes_figure(heat);
    if (heat->judged)
        line->cells[ISSUED] = gp_share_figure(heat->issued, heat->judged);
    line->cells[STALL] = gp_stall_figure(heat);
}

static struct gp_grid_line *add_kernel(struct gp_grid *grid, const struct gp_hot_kernel *kernel)
{
    struct gp_grid_line *line = gp_add_grid_line(grid, "%s", gp_hot_kernel_name(kernel));
    line->full_name = kernel->name.size ? kernel->name.text : NULL;
    line->is_kernel = kernel->name.size;
    return line;
}

static void add_other_kernels(const struct page *page, struct gp_grid *grid, size_t first,
                              size_t end)
{
    uint64_t samples = 0;
    for (size_t i = first; i < end; i++)
        samples += page->hot->kernels.items[i]->heat.samples;
    if (first < end)
        fill_heat(page, gp_add_grid_line(grid, "(%s more)", gp_grouped(end - first).text),
                  &(struct gp_heat){.samples = samples});
}

static bool is_shown(const struct page *page, const struct gp_hot_kernel *kernel)
{
    const struct gp_hot_kernel *last = page->hot->kernels.items[page->kernels - 1];
    if (kernel->is_of_runtime || kernel->heat.samples != last->heat.samples)
        return !kernel->is_of_runtime && kernel->heat.samples > last->heat.samples;
    return strcmp(kernel->name.text, last->name.text) <= 0;
}

/* ---- Lines ---- */

static char *place_of(const struct gp_source_frame *frame)
{
    return gp_format("%s:%" PRIu32, gp_file_name(frame->file.text), frame->line);
}

/* A line of a library's header means little without the program's line that led there. */
static void add_line(const struct page *page, struct gp_grid *grid, const struct gp_hot_line *line,
                     int place_width)
{
    const struct gp_source_frame *own = line->caller ? line->caller : line->frame;
    const char *source = gp_source_line(page->reader, line->location, own->file, own->line);
    char *place = place_of(own), *inner = place_of(line->frame);
    char *text = gp_tidy_code(source ? source : "", false);
    fill_heat(page,
              line->caller
                  ? gp_add_grid_line(grid, "  %-*s  [%s] %s", place_width, place, inner, text)
                  : gp_add_grid_line(grid, "  %-*s  %s", place_width, place, text),
              &line->heat);
    free(place);
    free(inner);
    free(text);
}

/* Each kernel gets its hottest line, and any that is among the hottest of all. */
static void fill_lines(const struct page *page, struct gp_grid *grid)
{
    const struct gp_hot_spots *hot = page->hot;
    GP_ARRAY(const struct gp_hot_line *) chosen = {0};
    struct gp_table has_line = {0};
    size_t place_width = 0;
    for (size_t i = 0; i < hot->lines.count; i++) {
        const struct gp_hot_line *line = hot->lines.items[i];
        if (!is_shown(page, line->kernel) ||
            (chosen.count >= page->most && gp_table_get(&has_line, (uintptr_t)line->kernel)))
            continue;
        gp_table_put(&has_line, (uintptr_t)line->kernel, true);
        *GP_APPEND(chosen) = line;
        char *place = place_of(line->caller ? line->caller : line->frame);
        place_width = GP_MAX(place_width, GP_MIN(strlen(place), PLACE_WIDTH));
        free(place);
    }
    add_headings(page, grid, chosen.count ? "Hot kernels and lines" : "Hot kernels");
    for (size_t i = 0; i < page->kernels; i++) {
        const struct gp_hot_kernel *kernel = hot->kernels.items[i];
        fill_heat(page, add_kernel(grid, kernel), &kernel->heat);
        for (size_t j = 0; j < chosen.count; j++)
            if (chosen.items[j]->kernel == kernel)
                add_line(page, grid, chosen.items[j], (int)place_width);
    }
    free(chosen.items);
    gp_table_free(&has_line);
}

static const char *why_no_lines(const struct gp_hot_kernel *kernel)
{
    return kernel->name.size && kernel->without_lines > kernel->heat.samples / 2
               ? kernel->why_no_lines
               : "";
}

/* ---- Instructions ---- */

static void add_instruction(const struct page *page, struct gp_grid *grid,
                            const struct gp_spot *spot, int digits)
{
    struct gp_source_frames frames = gp_source_at(page->reader, spot->location);
    struct gp_function_at function = gp_function_at(page->reader, spot->location);
    const struct gp_source_frame *caller = gp_own_caller(frames);
    char *text = gp_tidy_code(gp_instruction_at(page->reader, spot->location), false);
    struct gp_bytes name = {0};
    gp_bytes_print(&name, "  0x%0*" PRIx64 "  ", digits, spot->location->offset);
    if (frames.count)
        gp_bytes_print(&name, "line %-4" PRIu32 " ", (caller ? caller : frames.items)->line);
    else if (spot->kernel->without_lines < spot->kernel->heat.samples)
        gp_bytes_print(&name, "%10s", "");
    gp_bytes_print(&name, "%s", text);
    if (function.symbol.id && function.symbol.id != spot->kernel->symbol.id)
        gp_bytes_print(&name, "  (in %s)", function.short_name.text);
    fill_heat(page, gp_add_grid_line(grid, "%s", (const char *)name.items), &spot->heat);
    free(name.items);
    free(text);
}

static void fill_instructions(struct page *page, struct gp_grid *grid)
{
    const struct gp_hot_spots *hot = page->hot;
    GP_ARRAY(const struct gp_spot *) chosen = {0};
    int digits = 1;
    for (size_t i = 0; i < hot->spots.count && chosen.count < page->most; i++) {
        const struct gp_spot *spot = hot->spots.items[i];
        if (!is_shown(page, spot->kernel) || !gp_has_address(spot->location))
            continue;
        *GP_APPEND(chosen) = spot;
        digits = GP_MAX(digits, gp_hexadecimal_digits(spot->location->offset));
        const char *why = gp_why_no_instructions(page->reader, spot->location);
        if (!page->without_assembly && *why && strcmp(why, why_no_lines(spot->kernel)) != 0)
            page->without_assembly = why;
    }
    if (chosen.count)
        add_headings(page, grid, "Hot instructions");
    for (size_t i = 0; i < page->kernels; i++) {
        bool is_named = page->kernels == 1;
        for (size_t j = 0; j < chosen.count; j++) {
            if (chosen.items[j]->kernel != hot->kernels.items[i])
                continue;
            if (!is_named)
                add_kernel(grid, hot->kernels.items[i]);
            is_named = true;
            add_instruction(page, grid, chosen.items[j], digits);
        }
    }
    free(chosen.items);
}

/* ---- Advice ---- */

static bool is_newer(const char *path, const struct gp_code *code)
{
    struct stat source, saved;
    return path && code && !stat(path, &source) && !stat(code->path, &saved) &&
           source.st_mtime > saved.st_mtime;
}

bool gp_warn_of_source(struct gp_output *output, struct gp_reader *reader,
                       const struct gp_location *location, struct gp_name file, size_t width)
{
    struct gp_source_file found = gp_source_file(reader, location, file);
    if (!*found.why_none && !is_newer(found.path, location->code))
        return false;
    const char *name = gp_file_name(file.text);
    char *text =
        *found.why_none
            ? gp_format("No text of %s: %s", name, found.why_none)
            : gp_format("%s is newer than the recording, so its lines may have moved.", name);
    gp_put_wrapped(output, "", "  ", text, width);
    free(text);
    return true;
}

static void print_advice(struct gp_output *output, const struct page *page, size_t width)
{
    struct gp_hot_kernel *const *kernels = page->hot->kernels.items;
    for (size_t i = 0, said = 0; i < page->kernels && said < REASONS_SHOWN; i++) {
        const char *why = why_no_lines(kernels[i]);
        size_t first = i, alike = 0;
        for (size_t j = 0; *why && j < page->kernels; j++)
            if (!strcmp(why_no_lines(kernels[j]), why) && !alike++)
                first = j;
        if (!*why || first != i)
            continue;
        char *name = gp_short_name_within(kernels[i]->name.text, NAME_WIDTH);
        char *text = gp_format("No lines for %s%s: %s", name,
                               alike > 1 ? gp_figure(" and %zu more", alike - 1).text : "", why);
        gp_put_wrapped(output, "", "  ", text, width);
        free(text);
        free(name);
        said++;
    }
    for (size_t i = 0; i < GP_MIN(page->hot->lines.count, page->most); i++) {
        const struct gp_hot_line *line = page->hot->lines.items[i];
        const struct gp_source_frame *own = line->caller ? line->caller : line->frame;
        if (is_shown(page, line->kernel) &&
            gp_warn_of_source(output, page->reader, line->location, own->file, width))
            break;
    }
    if (page->without_assembly) {
        char *text = gp_format("No assembly: %s", page->without_assembly);
        gp_put_wrapped(output, "", "  ", text, width);
        free(text);
    }
    gp_put_text(output, "--annotate KERNEL shows a kernel's source and assembly.\n");
}

void gp_print_samples(struct gp_output *output, const struct gp_summary *summary, size_t most,
                      size_t width)
{
    if (!summary->sampled.kernels)
        return;
    const struct gp_hot_spots *hot = &summary->hot;
    gp_put_char(output, '\n');
    gp_print_sampling(output, summary, width);
    struct page page = {summary->reader, hot, .most = most};
    struct gp_arena arena = {0};
    size_t of_program = 0;
    for (size_t i = 0; i < hot->kernels.count; i++) {
        gp_add_heat(&arena, &page.all, &hot->kernels.items[i]->heat);
        of_program += !hot->kernels.items[i]->is_of_runtime;
    }
    page.kernels = GP_MIN(of_program, most);

    struct gp_grid grids[3] = {0}, *lines = grids, *instructions = grids + 1, *runtime = grids + 2;
    if (page.kernels) {
        fill_lines(&page, lines);
        add_other_kernels(&page, lines, page.kernels, of_program);
        fill_instructions(&page, instructions);
    }
    size_t end = GP_MIN(hot->kernels.count, of_program + most);
    if (of_program < end)
        add_headings(&page, runtime, "The runtime's own kernels");
    for (size_t i = of_program; i < end; i++)
        fill_heat(&page, add_kernel(runtime, hot->kernels.items[i]), &hot->kernels.items[i]->heat);
    add_other_kernels(&page, runtime, end, hot->kernels.count);
    gp_print_grids(output, grids, GP_COUNT_OF(grids), width, true);
    if (page.kernels) {
        gp_put_char(output, '\n');
        print_advice(output, &page, width);
    }
    gp_arena_free(&arena);
}
