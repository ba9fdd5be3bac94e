#include "synthetic.h"

#include <errno.h>

#include "collector/job.h"
#include "collector/run_folder.h"
#include "format/pack.h"
#include "support/message.h"

static struct gp_run_folder folder;
static struct gp_image image;
static struct gp_packer packer;
static struct gp_translator translator;
static struct lane definitions = {.type = GP_CHUNK_DEFINITIONS};
static int stream;
static uint64_t stream_size;
static uint32_t blocks;

static void append(void)
{
    if (!gp_append_block(&packer, stream, &stream_size, blocks++))
        gp_fatal("cannot write to %s: %s", folder.path, strerror(errno));
}

void begin_recording(const char *path)
{
    static char name[] = "repeated";
    setenv("GPUPROF_CLOCK", "boottime", true);
    gp_join_recording(path, name);
    gp_create_run_folder(&folder, &(struct gp_run_request){.recording = path,
                                                           .sources = ",",
                                                           .command = (char *[]){name, NULL}});
    char *stream_path = gp_format("%s/1" GP_STREAM_SUFFIX, folder.path);
    stream = open(stream_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    free(stream_path);
    gp_identify(&image.identity);
    memcpy(image.command, name, sizeof name);
    image.begin_ns = gp_boot_ns();
}

void flush_lane(struct lane *lane)
{
    if (!lane->data.count)
        return;
    /* The records of a foreign chunk are stored as those of any other work. */
    struct gp_chunk chunk = {.type = lane->type == GP_CHUNK_FOREIGN ? GP_CHUNK_WORK : lane->type,
                             .writer = lane->writer,
                             .sequence = lane->sequence++,
                             .used = (uint32_t)lane->data.count};
    gp_pack_chunk(&packer, &translator, &chunk, lane->data.items, true, &(struct gp_progress){0});
    packer.header.type = (uint8_t)lane->type;
    append();
    lane->data.count = 0;
}

static void add_padded(struct lane *lane, const void *data, size_t size)
{
    gp_bytes_add(&lane->data, data, size);
    gp_bytes_add(&lane->data, &(uint64_t){0}, gp_align8(size) - size);
}

void add_definition(enum gp_definition_type type, uint64_t key, const void *body, size_t size)
{
    struct gp_definition definition = {type, (uint32_t)size, key};
    add_padded(&definitions, &definition, sizeof definition);
    add_padded(&definitions, body, size);
}

void add_record(struct lane *lane, struct gp_record_head head, uint64_t ns, const uint64_t *fields,
                const void *blob)
{
    /* A large chunk holds about as much work from CUPTI as two units hold of ours. */
    size_t capacity = gp_chunk_capacity(lane->type == GP_CHUNK_FOREIGN ? 2 : 1);
    if (lane->data.count + gp_record_size(head.kind, head.blob_size) > capacity)
        flush_lane(lane);
    add_padded(lane, &(struct gp_record){head, image.begin_ns + ns}, sizeof(struct gp_record));
    add_padded(lane, fields, gp_record_field_count(head.kind) * sizeof *fields);
    add_padded(lane, blob, head.blob_size);
}

void end_recording(uint64_t ns)
{
    flush_lane(&definitions);
    image.ending = GP_IMAGE_EXITED;
    image.end_ns = image.begin_ns + ns;
    gp_pack_image(&packer, &image, true);
    append();
    gp_write_run_status(
        &folder, (struct gp_run_status){.program_pid = image.identity.pid, .has_ended = true});
    gp_close_run_folder(&folder);
}
