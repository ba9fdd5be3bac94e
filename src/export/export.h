/* The formats of `gpuprof export`. Each reads the whole recording and writes it to `path`; a
 * failure ends the command with a message. */
#ifndef GP_EXPORT_EXPORT_H
#define GP_EXPORT_EXPORT_H

#include "reader/reader.h"

void gp_export_perfetto(struct gp_reader *reader, const char *path);
void gp_export_chrome(struct gp_reader *reader, const char *path);
void gp_export_csv(struct gp_reader *reader, const char *path); /* a folder of <table>.csv */

#endif
