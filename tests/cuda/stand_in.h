/* How replay.c makes the stand-in for CUPTI act out a tape. */
#ifndef GP_TESTS_STAND_IN_H
#define GP_TESTS_STAND_IN_H

#include <cupti.h>
#include <stdbool.h>
#include <stdint.h>

#define STAND_IN_RECORD_LIMIT 512 /* bytes */
#define STAND_IN_SECOND_GPUS_CONTEXT 99

void stand_in_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);

/* Puts a record into the buffer at once, and returns a number for it. */
size_t stand_in_begin_record(const uint8_t *bytes, size_t size);

/* The next flush changes the record to this. */
void stand_in_finish_record(size_t number, const uint8_t *bytes);

/* A past time of CLOCK_BOOTTIME, by the tool's clock. */
uint64_t stand_in_timestamp(uint64_t ns);

/* For a function that is not on the tape; before cuInit. */
void stand_in_name(CUpti_CallbackDomain domain, CUpti_CallbackId id, const char *name);

bool stand_in_traces(CUpti_ActivityKind kind);
bool stand_in_has_traced(void); /* any kind, ever */
bool stand_in_calls_back(CUpti_CallbackDomain domain, CUpti_CallbackId id);
size_t stand_in_record_size(CUpti_ActivityKind kind);

void stand_in_drop_records(size_t count);
void stand_in_hang_flushes(void);

/* Returns when the next flush has done its work. That flush returns so much later. */
void stand_in_await_slow_flush(unsigned ms);

/* In pc_sampling.c, which a test preloads. */
__attribute__((weak)) void stand_in_sample(const char *line);

/* In rival.c: subscribes as another tool would, and returns the result. */
int ask(void);

#endif
