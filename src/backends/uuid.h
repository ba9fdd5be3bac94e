/* One spelling of a GPU's identity, so that a GPU that is used through two APIs is one device. */
#ifndef GP_BACKENDS_UUID_H
#define GP_BACKENDS_UUID_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define GP_UUID_SIZE 16
#define GP_UUID_TEXT_SIZE sizeof "GPU-00000000-0000-0000-0000-000000000000"

/* As nvidia-smi -L writes it. */
static inline void gp_spell_uuid(const uint8_t uuid[static GP_UUID_SIZE],
                                 char text[static GP_UUID_TEXT_SIZE])
{
    char *end = stpcpy(text, "GPU-");
    for (int i = 0; i < GP_UUID_SIZE; i++)
        end += sprintf(end, "%s%02x", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", uuid[i]);
}

#endif
