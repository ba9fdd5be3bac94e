/* The two kinds of NVTX text that the agent cannot take as they are. */
#ifndef GP_BACKENDS_MARKERS_TEXT_H
#define GP_BACKENDS_MARKERS_TEXT_H

#include <stdint.h>
#include <wchar.h>

typedef uint64_t gp_text_action(uint32_t subject, const char *text);

/* Calls `action` with `wide` as UTF-8, whatever the locale. NULL stays NULL. */
uint64_t gp_with_utf8(gp_text_action *action, uint32_t subject, const wchar_t *wide);

/* A copy that lasts as long as the process; one for each distinct text. NULL if there is none. */
const char *gp_lasting_text(const char *text);

#endif
