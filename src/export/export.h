/* The formats of `gpuprof export`. Each reads the recording, writes the events that meet `window`
 * to `path` (a folder for CSV), and returns how many those were. A failure ends the command with a
 * message.
 *
 * For OTF2, `path` is the anchor file DIR/NAME.otf2, which gets NAME.def and the folder NAME beside
 * it. Any other path is a folder for traces.otf2. Only an earlier archive is replaced. */
#ifndef GP_EXPORT_EXPORT_H
#define GP_EXPORT_EXPORT_H

#include "export/window.h"

#define GP_EXPORT_FORMATS(X) X(perfetto) X(chrome) X(csv) X(sqlite) X(otf2) X(rocprof) X(rocprofv3)

typedef uint64_t gp_exporter(struct gp_reader *reader, struct gp_window window, const char *path);

#define X(format) gp_exporter gp_export_##format;
GP_EXPORT_FORMATS(X)
#undef X

/* For a trace that is kept within a size by its window. */
struct gp_trace_cap {
    uint64_t kb;
    uint64_t events; /* that there are without the window */
    bool keeps_oldest;
    char *note; /* set to what the trace says of those that it lacks, if any; for free() */
};

/* `cap` may be NULL. */
uint64_t gp_export_capped_perfetto(struct gp_reader *reader, struct gp_window window,
                                   const char *path, struct gp_trace_cap *cap);

/* X(what a flame graph shows, its name, what that is, what `record` needs for it) */
#define GP_FOLDS(X)                                                      \
    X(DEVICE, "device", "device time in ns by call path", "--stacks")    \
    X(KERNELS, "kernels", "samples of kernels by line", "--pc-sampling") \
    X(HOST, "host", "CPU time in ns by call path", "--host-sampling")

enum gp_fold {
#define X(fold, name, meaning, option) GP_FOLD_##fold,
    GP_FOLDS(X)
#undef X
    GP_FOLD_COUNT
};

uint64_t gp_export_folded(struct gp_reader *reader, struct gp_window window, const char *path,
                          enum gp_fold fold);

#endif
