gpuprof_backend(markers diagnose.c levels.c nvtx.c text.c)
