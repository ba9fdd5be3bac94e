#include "analysis/annotation_rows.h"

#include <stdlib.h>

#include "analysis/samples_text.h"

#define CONTEXT 2     /* rows around a hot one */
#define LEAST_FOLD 3  /* rows */
#define HOT_SHARE 200 /* a row with one in so many of the kernel's samples is hot */
#define USUAL_HOT 12  /* and so are at least so many that have any */

/* ---- Rows ---- */

static uint64_t weight_of(const struct gp_code_row *row)
{
    return row->heat.samples + row->inlined;
}

static int by_weight(const void *left, const void *right)
{
    return GP_COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

static int by_samples(const void *left, const void *right)
{
    const struct gp_code_part *a = left, *b = right;
    return a->samples != b->samples ? GP_COMPARE(b->samples, a->samples)
                                    : strcmp(a->name.text, b->name.text);
}

static int by_address(const void *left, const void *right)
{
    const struct gp_code_row *a = left, *b = right;
    return GP_COMPARE(a->location->offset, b->location->offset);
}

/* The weight from which on a row of these parts is hot. */
static uint64_t hot_weight(const struct gp_annotation *annotation,
                           const struct gp_code_parts *parts)
{
    GP_ARRAY(uint64_t) weights = {0};
    for (const struct gp_code_part *part = parts->items; part < parts->items + parts->count; part++)
        for (size_t i = 0; i < part->rows.count; i++)
            if (weight_of(&part->rows.items[i]))
                *GP_APPEND(weights) = weight_of(&part->rows.items[i]);
    size_t wanted = annotation->top ? annotation->top : USUAL_HOT;
    uint64_t least = 1;
    if (weights.count > wanted) {
        qsort(weights.items, weights.count, sizeof *weights.items, by_weight);
        least = weights.items[wanted - 1];
    }
    free(weights.items);
    return annotation->top ? least
                           : GP_MIN(least, annotation->kernel->heat.samples / HOT_SHARE + 1);
}

/* False if none is hot. */
static bool choose_rows(struct gp_code_rows *rows, uint64_t hot, size_t context)
{
    size_t end = 0; /* of those that are shown */
    for (size_t i = 0; i < rows->count; i++) {
        if (weight_of(&rows->items[i]) < hot)
            continue;
        size_t first = i - GP_MIN(i, context);
        first = context && first < end + LEAST_FOLD ? end : first;
        end = GP_MIN(i + context + 1, rows->count);
        for (size_t j = first; j < end; j++)
            rows->items[j].is_shown = true;
    }
    return end;
}

uint64_t gp_fold_rows(const struct gp_code_rows *rows, size_t *next)
{
    uint64_t samples = 0;
    for (; *next < rows->count && !rows->items[*next].is_shown; ++*next)
        samples += rows->items[*next].heat.samples;
    return samples;
}

/* ---- Source ---- */

#define MOST_LINES 2000000 /* of a file; a damaged table may name any */

static struct gp_code_part *part_of(struct gp_code_parts *parts, struct gp_name name,
                                    const struct gp_location *location, bool is_by_code)
{
    for (struct gp_code_part *part = parts->items; part < parts->items + parts->count; part++)
        if (part->name.id == name.id && (!is_by_code || part->location->code == location->code))
            return part;
    *GP_APPEND(*parts) = (struct gp_code_part){location, .name = name};
    return &parts->items[parts->count - 1];
}

static void add_to_files(struct gp_annotation *annotation, struct gp_code_parts *files,
                         const struct gp_spot *spot)
{
    struct gp_source_frames frames = gp_source_at(annotation->reader, spot->location);
    for (size_t i = 0; i < frames.count; i++) {
        const struct gp_source_frame *frame = &frames.items[i];
        bool has_file = false, has_line = false;
        for (size_t j = 0; j < i; j++) {
            has_file |= frames.items[j].file.id == frame->file.id;
            has_line |=
                frames.items[j].file.id == frame->file.id && frames.items[j].line == frame->line;
        }
        struct gp_code_part *file = part_of(files, frame->file, spot->location, false);
        struct gp_code_row *row = GP_AT(file->rows, frame->line < MOST_LINES ? frame->line : 0);
        file->samples += has_file ? 0 : spot->heat.samples;
        if (!i)
            gp_add_heat(&annotation->arena, &row->heat, &spot->heat);
        else if (!has_line)
            row->inlined += spot->heat.samples;
    }
}

static const char *text_of(struct gp_reader *reader, const struct gp_code_part *file, size_t line)
{
    return gp_source_line(reader, file->location, file->name, (uint32_t)line);
}

char *gp_annotated_line(struct gp_reader *reader, const struct gp_code_part *file, size_t line)
{
    const char *source = line ? text_of(reader, file, line) : "(the compiler's own code)";
    return gp_tidy_code(source ? source : "", true);
}

static void choose_lines(struct gp_reader *reader, struct gp_code_part *file, uint64_t hot)
{
    size_t last = file->rows.count - 1;
    file->has_text = last && text_of(reader, file, last);
    for (size_t i = 1; file->has_text && i <= CONTEXT && text_of(reader, file, last + i); i++)
        (void)GP_AT(file->rows, last + i);
    struct gp_code_row *rows = file->rows.items;
    struct gp_code_rows numbered = {rows + 1, .count = file->rows.count - 1};
    rows[0].is_shown = weight_of(&rows[0]) >= hot;
    file->is_shown = choose_rows(&numbered, hot, file->has_text ? CONTEXT : 0) || rows[0].is_shown;
}

static void choose_files(struct gp_annotation *annotation)
{
    struct gp_code_parts *files = &annotation->files;
    qsort(files->items, files->count, sizeof *files->items, by_samples);
    uint64_t hot = hot_weight(annotation, files);
    for (size_t i = 0; i < files->count; i++)
        choose_lines(annotation->reader, &files->items[i], hot);
}

/* ---- Assembly ---- */

struct listing {
    struct gp_code_rows rows;
    const struct gp_code_rows *sampled; /* by address */
    size_t next;
};

/* A sample that lies on no instruction that was decoded keeps a row of its own. */
static void take_sampled(struct listing *listing, uint64_t last_offset)
{
    while (listing->next < listing->sampled->count &&
           listing->sampled->items[listing->next].location->offset <= last_offset)
        *GP_APPEND(listing->rows) = listing->sampled->items[listing->next++];
}

static void take_instruction(void *context, const struct gp_location *location)
{
    struct listing *listing = context;
    struct gp_code_rows *rows = &listing->rows;
    take_sampled(listing, location->offset);
    if (!rows->count || rows->items[rows->count - 1].location->offset != location->offset)
        *GP_APPEND(*rows) = (struct gp_code_row){.location = location};
}

/* Returns why the instructions without samples are missing, or "". */
static const char *list_instructions(const struct gp_annotation *annotation,
                                     struct gp_code_part *function)
{
    struct listing listing = {.sampled = &function->rows};
    qsort(function->rows.items, function->rows.count, sizeof(struct gp_code_row), by_address);
    const char *why_not =
        gp_visit_instructions(annotation->reader, function->location, take_instruction, &listing);
    take_sampled(&listing, UINT64_MAX);
    free(function->rows.items);
    function->rows = listing.rows;
    return why_not;
}

/* Bare addresses are worth a listing only if there are no lines either. */
static void choose_functions(struct gp_annotation *annotation)
{
    struct gp_code_parts *functions = &annotation->functions;
    qsort(functions->items, functions->count, sizeof *functions->items, by_samples);
    uint64_t hot = hot_weight(annotation, functions);
    for (struct gp_code_part *each = functions->items; each < functions->items + functions->count;
         each++) {
        bool is_hot = false;
        for (size_t i = 0; i < each->rows.count; i++)
            is_hot |= each->rows.items[i].heat.samples >= hot;
        if (!is_hot) {
            annotation->cold_samples += each->samples;
            continue;
        }
        const char *why_not = list_instructions(annotation, each);
        annotation->why_no_assembly =
            *annotation->why_no_assembly ? annotation->why_no_assembly : why_not;
        choose_rows(&each->rows, annotation->top >= each->rows.count ? 0 : hot,
                    *why_not ? 0 : CONTEXT);
        each->is_shown = !*why_not || !annotation->files.count;
    }
}

/* ---- All of it ---- */

static void add_spot(struct gp_annotation *annotation, const struct gp_spot *spot)
{
    if (!gp_has_address(spot->location)) {
        annotation->without_code += spot->heat.samples;
        return;
    }
    struct gp_source_frames frames = gp_source_at(annotation->reader, spot->location);
    annotation->without_lines += frames.count ? 0 : spot->heat.samples;
    annotation->why_no_lines =
        *annotation->why_no_lines ? annotation->why_no_lines : frames.why_none;
    add_to_files(annotation, &annotation->files, spot);
    struct gp_code_part *function =
        part_of(&annotation->functions, gp_function_at(annotation->reader, spot->location).name,
                spot->location, true);
    function->samples += spot->heat.samples;
    *GP_APPEND(function->rows) = (struct gp_code_row){spot->heat, .location = spot->location};
}

struct gp_annotation gp_annotate(const struct gp_summary *summary,
                                 const struct gp_hot_kernel *kernel, size_t top)
{
    struct gp_annotation annotation = {summary->reader, kernel, top, .why_no_lines = "",
                                       .why_no_assembly = ""};
    for (size_t i = 0; i < summary->hot.spots.count; i++)
        if (summary->hot.spots.items[i]->kernel == kernel)
            add_spot(&annotation, summary->hot.spots.items[i]);
    if (annotation.files.count)
        choose_files(&annotation);
    if (annotation.functions.count)
        choose_functions(&annotation);
    return annotation;
}

static void free_parts(struct gp_code_parts *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        free(parts->items[i].rows.items);
    free(parts->items);
}

void gp_annotation_free(struct gp_annotation *annotation)
{
    free_parts(&annotation->files);
    free_parts(&annotation->functions);
    gp_arena_free(&annotation->arena);
}
