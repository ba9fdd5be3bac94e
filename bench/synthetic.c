#include "synthetic.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "collector/job.h"
#include "format/pack.h"
#include "format/run.h"
#include "support/file.h"
#include "support/message.h"

#define NAME "repeated"

static const char *recording;
static struct gp_run_setup first_setup;
static char *folder;
static struct gp_run run;
static struct gp_image image;
static struct gp_packer packer;
static struct gp_translator translator;
static struct lane definitions = {.type = GP_CHUNK_DEFINITIONS};
static int stream;
static uint64_t stream_size;
static uint32_t blocks;

static void require(bool succeeded)
{
    if (!succeeded)
        gp_fatal("cannot write to %s: %s", folder, strerror(errno));
}

static void append(void)
{
    require(gp_append_block(&packer, stream, &stream_size, blocks++));
}

static int create(const char *name)
{
    char *path = gp_format("%s/%s", folder, name);
    int file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    require(file >= 0);
    free(path);
    return file;
}

void begin_recording(const char *path)
{
    recording = path;
    gp_join_recording(path, NAME);
    uint64_t now_ns = gp_boot_ns();
    first_setup = (struct gp_run_setup){.magic = GP_RUN_MAGIC,
                                        .version = GP_FORMAT_VERSION,
                                        .clock = GP_CLOCK_BOOTTIME,
                                        .started = {now_ns, now_ns},
                                        .realtime_offset_ns =
                                            (int64_t)(gp_read_clock(CLOCK_REALTIME) - now_ns),
                                        .realtime_error_ns = -1,
                                        .sources = ",",
                                        .command = NAME};
    gp_identify(&first_setup.recorder);
}

void begin_process(struct role role)
{
    memset(&run, 0, sizeof run);
    run.setup = first_setup;
    struct gp_identity *identity = &run.setup.recorder;
    if (role.rank_count) {
        memset(identity->host, 0, sizeof identity->host);
        snprintf(identity->host, sizeof identity->host, "node%04d", role.host);
        identity->pid += (uint32_t)role.rank;
        identity->rank = role.rank;
        identity->rank_count = role.rank_count;
        run.setup.realtime_offset_ns += role.host; /* which keeps them in order */
    }
    run.setup.checksum = GP_CHECKSUM(&run.setup);
    image = (struct gp_image){*identity, run.setup.started.ns, .command = NAME};
    folder = gp_format("%s/%s-%u", recording, identity->host, identity->pid);
    require(!mkdir(folder, 0777));
    stream = create("1" GP_STREAM_SUFFIX);
    stream_size = blocks = 0;
    definitions.sequence = 0;
}

struct blocks copy_blocks(void)
{
    struct blocks copied = {.count = blocks};
    GP_RESERVE(copied.bytes, stream_size);
    copied.bytes.count = gp_read_at(stream, copied.bytes.items, stream_size, 0);
    return copied;
}

void repeat_blocks(const struct blocks *copied)
{
    require(gp_write_at(stream, copied->bytes.items, copied->bytes.count, 0));
    stream_size = copied->bytes.count;
    blocks = copied->count;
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

void end_process(uint64_t ns)
{
    flush_lane(&definitions);
    image.ending = GP_IMAGE_EXITED;
    image.end_ns = image.begin_ns + ns;
    gp_pack_image(&packer, &image, true);
    append();
    run.status = (struct gp_run_status){
        .program_pid = image.identity.pid, .has_ended = true, .seen = {image.end_ns, image.end_ns}};
    run.status.checksum = GP_CHECKSUM(&run.status);
    run.numbers_taken = run.spools_made = 1;
    int file = create(GP_RUN_FILE);
    require(gp_write_at(file, &run, sizeof run, 0) && !close(file) && !close(stream));
    free(folder);
}
