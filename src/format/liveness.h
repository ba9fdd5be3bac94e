/* Whether the writer of a file is still there. */
#ifndef GP_FORMAT_LIVENESS_H
#define GP_FORMAT_LIVENESS_H

#include "format/spool.h"

enum gp_liveness {
    GP_ALIVE,
    GP_DEAD,
    GP_OUT_OF_SIGHT /* on another host, boot or pid namespace */
};

enum gp_liveness gp_process_liveness(const struct gp_identity *identity);

bool gp_image_is_alive(const struct gp_spool *spool, int spool_file);

#endif
