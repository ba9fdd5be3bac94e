/* Under `srun gpuprof record torchrun ...`, torchrun has a rank from Slurm, and gives its workers
 * others. Only theirs count. */
#include "reader/state.h"

static bool has_rank_of_record(const struct gp_image_state *image)
{
    const struct gp_identity *own = &image->image.identity;
    const struct gp_identity *record = &image->run->file.setup.recorder;
    return own->rank == record->rank && own->rank_count == record->rank_count;
}

void gp_unrank_launchers(struct gp_reader *reader, size_t first)
{
    struct gp_image_state **images = reader->images.items;
    bool has_workers = false;
    /* A smaller job inside is some helper of a rank. */
    for (size_t i = first; i < reader->images.count; i++)
        has_workers |=
            images[i]->process.rank >= 0 && !has_rank_of_record(images[i]) &&
            images[i]->image.identity.rank_count >= images[i]->run->file.setup.recorder.rank_count;
    for (size_t i = first; has_workers && i < reader->images.count; i++)
        if (has_rank_of_record(images[i]))
            images[i]->process.rank = -1;
}
