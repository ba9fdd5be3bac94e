/* One kernel's source and assembly, with their samples. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/annotation_rows.h"
#include "analysis/figures.h"
#include "analysis/report.h"
#include "analysis/samples_text.h"
#include "reader/short_name.h"
#include "support/message.h"

#define HEAD_INDENT "           "
#define STALLS_LISTED 6
#define FAINT_SHARE 2000      /* with less than one in so many, a row has only its share */
#define LEAST_SOURCE_WIDTH 34 /* beside the assembly; with less, it goes above */
#define GOOD_CODE_WIDTH 44

struct page {
    struct gp_output *output;
    struct gp_reader *reader;
    const struct gp_hot_kernel *kernel;
    size_t top;
    size_t width;
    size_t stall_width; /* 0 without stall reasons */
    struct gp_bytes line;
};

/* ---- Printing ---- */

static void add_padded(struct page *page, const char *printable, size_t width)
{
    size_t begin = page->line.count;
    gp_add_fitted(&page->line, printable, width);
    size_t used = gp_text_width((const char *)page->line.items + begin);
    gp_bytes_print(&page->line, "%*s", (int)(width - GP_MIN(used, width)), "");
}

static void end_line(struct page *page)
{
    while (page->line.count && page->line.items[page->line.count - 1] == ' ')
        page->line.count--;
    gp_put(page->output, page->line.items, page->line.count);
    gp_put_char(page->output, '\n');
    page->line.count = 0;
}

/* Returns the columns that they take. */
static size_t add_figures(struct page *page, const char *share, const char *lanes,
                          const char *stall)
{
    size_t begin = page->line.count;
    gp_bytes_print(&page->line, "%6s", share);
    if (page->kernel->heat.masked)
        gp_bytes_print(&page->line, " %5s", lanes);
    if (page->stall_width)
        gp_bytes_print(&page->line, " %*s", (int)page->stall_width, stall);
    gp_bytes_print(&page->line, "  ");
    return page->line.count - begin;
}

static size_t add_headings(struct page *page)
{
    return add_figures(page, "share", "lanes", "top stall");
}

static struct gp_short_text share_of(const struct page *page, uint64_t samples)
{
    return samples ? gp_share_figure(samples, page->kernel->heat.samples)
                   : (struct gp_short_text){{0}};
}

static size_t add_heat(struct page *page, const struct gp_heat *heat)
{
    if (!page->top && heat->samples < page->kernel->heat.samples / FAINT_SHARE)
        return add_figures(page, share_of(page, heat->samples).text, "", "");
    return add_figures(page, share_of(page, heat->samples).text, gp_lanes_figure(heat).text,
                       gp_stall_figure(heat).text);
}

static void fit_stalls(struct page *page, const struct gp_code_rows *rows)
{
    page->stall_width = page->kernel->heat.stalls ? strlen("top stall") : 0;
    for (size_t i = 0; i < rows->count; i++)
        if (rows->items[i].is_shown)
            page->stall_width =
                GP_MAX(page->stall_width, strlen(gp_stall_figure(&rows->items[i].heat).text));
}

/* Adds the share of the rows from `*next` on that are not shown, steps over them, and counts them.
 */
static size_t add_fold(struct page *page, const struct gp_code_rows *rows, size_t *next)
{
    size_t first = *next;
    add_heat(page, &(struct gp_heat){.samples = gp_fold_rows(rows, next)});
    return *next - first;
}

static void print_note(const struct page *page, const char *what, const char *why)
{
    char *text = gp_format("%s: %s", what, why);
    gp_put_char(page->output, '\n');
    gp_put_wrapped(page->output, "", "  ", text, page->width);
    free(text);
}

static void print_title(struct page *page, const char *what, const struct gp_code_part *part)
{
    char *name = gp_printable(part->name.size ? part->name.text : GP_UNKNOWN_FRAME);
    gp_print(page->output, "\n%s %s: %s\n", what, name,
             gp_share_figure(part->samples, page->kernel->heat.samples).text);
    free(name);
}

/* ---- Source ---- */

static void print_source_line(struct page *page, const struct gp_code_part *file, size_t line,
                              bool inlines)
{
    const struct gp_code_row *row = &file->rows.items[line];
    char *text = gp_annotated_line(page->reader, file, line);
    add_heat(page, &row->heat);
    if (inlines)
        gp_bytes_print(&page->line, "%7s ", share_of(page, row->inlined).text);
    gp_bytes_print(&page->line, "%5s  ", line ? gp_figure("%zu", line).text : "");
    gp_add_fitted(&page->line, text, page->width - page->line.count);
    end_line(page);
    free(text);
}

static void print_file(struct page *page, const struct gp_code_part *file)
{
    const struct gp_code_row *rows = file->rows.items;
    bool inlines = false;
    for (size_t i = 0; i < file->rows.count; i++)
        inlines |= rows[i].is_shown && rows[i].inlined;
    fit_stalls(page, &file->rows);
    print_title(page, "Source", file);
    gp_warn_of_source(page->output, page->reader, file->location, file->name, page->width);
    add_headings(page);
    gp_bytes_print(&page->line, "%s line", inlines ? "inlined " : "");
    end_line(page);
    for (size_t i = 1; i < file->rows.count;) {
        if (rows[i].is_shown) {
            print_source_line(page, file, i++, inlines);
            continue;
        }
        size_t first = i, count = add_fold(page, &file->rows, &i);
        bool is_blank = !page->line.items[strspn((const char *)page->line.items, " ")];
        gp_bytes_print(&page->line, "%*s%5s  (%s line%s)", inlines ? 8 : 0, "", GP_ELLIPSIS,
                       gp_grouped(count).text, gp_plural(count));
        if (is_blank && (first == 1 || i == file->rows.count || !file->has_text))
            page->line.count = 0;
        else
            end_line(page);
    }
    if (rows[0].is_shown)
        print_source_line(page, file, 0, inlines);
}

/* ---- Assembly ---- */

/* "12  a = b;", or for inlined code "12 > scale:40  return a * b;". The caller frees it. */
static char *source_of(const struct page *page, const struct gp_location *location)
{
    struct gp_source_frames frames = gp_source_at(page->reader, location);
    struct gp_bytes text = {0};
    gp_add_printable(&text, "", 0);
    if (!frames.count || (frames.count == 1 && !frames.items->line))
        return (char *)text.items;
    const struct gp_source_frame *inner = frames.items;
    gp_bytes_print(&text, "%4" PRIu32, frames.items[frames.count - 1].line);
    if (frames.count > 1) {
        char *name = gp_short_name(inner->function.size ? inner->function.text
                                                        : gp_file_name(inner->file.text));
        gp_bytes_print(&text, " > ");
        gp_add_printable(&text, name, strlen(name));
        gp_bytes_print(&text, ":%" PRIu32, inner->line);
        free(name);
    }
    const char *source = gp_source_line(page->reader, location, inner->file, inner->line);
    char *tidy = gp_tidy_code(source ? source : "", false);
    gp_bytes_print(&text, "%s%s", *tidy ? "  " : "", tidy);
    free(tidy);
    return (char *)text.items;
}

static char *code_of(const struct page *page, const struct gp_code_row *row, int digits)
{
    char *text = gp_tidy_code(gp_instruction_at(page->reader, row->location), false);
    char *code = gp_format("0x%0*" PRIx64 "  %s", digits, row->location->offset, text);
    free(text);
    return code;
}

struct columns {
    int digits;
    size_t code_width;
    size_t source_width; /* 0 if the source goes above its instructions */
};

static struct columns print_code_headings(struct page *page, const struct gp_code_rows *rows)
{
    struct columns columns = {gp_hexadecimal_digits(rows->items[rows->count - 1].location->offset),
                              .code_width = strlen("... (10,000 instructions)")};
    bool has_lines = false;
    for (const struct gp_code_row *row = rows->items; row < rows->items + rows->count; row++) {
        if (!row->is_shown)
            continue;
        char *code = code_of(page, row, columns.digits);
        columns.code_width = GP_MAX(columns.code_width, gp_text_width(code));
        has_lines |= gp_source_at(page->reader, row->location).count > 0;
        free(code);
    }
    size_t room = page->width - add_headings(page), gap = strlen(" | ");
    if (has_lines &&
        room >= GP_MIN(columns.code_width, GOOD_CODE_WIDTH) + gap + LEAST_SOURCE_WIDTH) {
        columns.code_width = GP_MIN(columns.code_width, room - gap - LEAST_SOURCE_WIDTH);
        columns.source_width = room - gap - columns.code_width;
    } else {
        columns.code_width = room;
    }
    add_padded(page, "instruction", columns.code_width);
    if (columns.source_width)
        gp_bytes_print(&page->line, " | line");
    end_line(page);
    return columns;
}

static void print_function(struct page *page, const struct gp_code_part *function)
{
    const struct gp_code_rows *rows = &function->rows;
    fit_stalls(page, rows);
    print_title(page, "Assembly of", function);
    struct columns columns = print_code_headings(page, rows);
    char *before = NULL;
    for (size_t i = 0; i < rows->count;) {
        const struct gp_code_row *row = &rows->items[i];
        char *source = row->is_shown ? source_of(page, row->location) : NULL, *code;
        bool is_new = source && *source && (!before || strcmp(source, before) != 0);
        if (is_new && !columns.source_width) {
            size_t used = add_figures(page, "", "", "");
            gp_bytes_print(&page->line, "; ");
            gp_add_fitted(&page->line, source + strspn(source, " "), page->width - used - 2);
            end_line(page);
        }
        if (row->is_shown) {
            add_heat(page, &row->heat);
            code = code_of(page, row, columns.digits);
            i++;
        } else {
            size_t count = add_fold(page, rows, &i);
            code = gp_format(GP_ELLIPSIS " (%s instruction%s)", gp_grouped(count).text,
                             gp_plural(count));
        }
        add_padded(page, code, columns.code_width);
        if (columns.source_width) {
            gp_bytes_print(&page->line, " | ");
            gp_add_fitted(&page->line, is_new ? source : "", columns.source_width);
        }
        end_line(page);
        free(code);
        free(before);
        before = source;
    }
    free(before);
}

/* ---- The page ---- */

static void print_head(const struct page *page, const struct gp_summary *summary)
{
    const struct gp_heat *heat = &page->kernel->heat;
    struct gp_bytes text = {0};
    gp_bytes_print(&text, "%s: %s sample%s, %s of all", gp_hot_kernel_name(page->kernel),
                   gp_grouped(heat->samples).text, gp_plural(heat->samples),
                   gp_share_figure(heat->samples, summary->hot.samples).text);
    if (heat->masked)
        gp_bytes_print(&text, "; %s lanes active", gp_lanes_figure(heat).text);
    if (heat->judged)
        gp_bytes_print(&text, "; %s issued", gp_share_figure(heat->issued, heat->judged).text);
    gp_put_wrapped(page->output, "Kernel     ", HEAD_INDENT, (const char *)text.items, page->width);
    text.count = 0;
    const struct gp_stall *stall = heat->stalls;
    for (size_t i = 0; stall && i < GP_MAX(STALLS_LISTED, page->top); i++, stall = stall->next)
        gp_bytes_print(&text, "%s%s %s", i ? ", " : "", stall->name,
                       share_of(page, stall->samples).text);
    if (text.count)
        gp_put_wrapped(page->output, "Stalls     ", HEAD_INDENT, (const char *)text.items,
                       page->width);
    free(text.items);
    gp_print_sampling(page->output, summary, page->width);
}

void gp_report_annotation(struct gp_output *output, const struct gp_summary *summary,
                          const char *kernel, size_t top)
{
    struct page page = {output, summary->reader, gp_choose_kernel(summary, kernel), top,
                        .width = gp_screen_of(output).width};
    struct gp_annotation parts = gp_annotate(summary, page.kernel, top);
    print_head(&page, summary);
    for (size_t i = 0; i < parts.files.count; i++)
        if (parts.files.items[i].is_shown)
            print_file(&page, &parts.files.items[i]);
    for (size_t i = 0; i < parts.functions.count; i++)
        if (parts.functions.items[i].is_shown)
            print_function(&page, &parts.functions.items[i]);
    if (parts.cold_samples)
        print_note(&page, "In other functions", share_of(&page, parts.cold_samples).text);
    if (*parts.why_no_assembly)
        print_note(&page, "No assembly", parts.why_no_assembly);
    if (parts.without_lines)
        print_note(
            &page,
            gp_figure("No lines for %s of it", share_of(&page, parts.without_lines).text).text,
            parts.why_no_lines);
    if (parts.without_code)
        print_note(&page, "In code that the recording lacks",
                   share_of(&page, parts.without_code).text);
    gp_annotation_free(&parts);
    free(page.line.items);
}
