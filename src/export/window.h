/* The part of a recording to export, on the axis that all hosts share. */
#ifndef GP_EXPORT_WINDOW_H
#define GP_EXPORT_WINDOW_H

#include "reader/reader.h"

/* Both ends belong to it. */
struct gp_window {
    uint64_t from_ns;
    uint64_t to_ns;
};

static inline bool gp_window_meets(struct gp_window window, uint64_t begin_ns, uint64_t end_ns)
{
    return begin_ns <= window.to_ns && end_ns >= window.from_ns;
}

#endif
