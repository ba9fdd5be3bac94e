"""saxpy.py here|START_METHOD: ten pyopencl kernels, in this process or in each of two others.

Prints the kernels' durations, or the pids of the others.
"""

import multiprocessing
import sys

import numpy
import pyopencl as cl

SOURCE = """
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    y[i] += a * x[i];
}"""


def compute(properties=0):
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context, properties=properties)
    assert queue.properties == properties
    host = numpy.ones(1024, numpy.float32)
    x, y = (cl.Buffer(context, cl.mem_flags.READ_WRITE, host.nbytes) for _ in range(2))
    cl.enqueue_copy(queue, x, host)
    cl.enqueue_copy(queue, y, host)
    saxpy = cl.Program(context, SOURCE).build().saxpy
    blocks = [None, (8, 2)] * 5
    events = [saxpy(queue, (64, 16), block, numpy.float32(2), x, y) for block in blocks]
    cl.enqueue_copy(queue, host, y)
    assert (host == 21).all()
    return events


def main(where):
    if where == "here":
        events = compute(cl.command_queue_properties.PROFILING_ENABLE)
        print(*(event.profile.end - event.profile.start for event in events))
        return
    workers = [multiprocessing.get_context(where).Process(target=compute) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        assert worker.exitcode == 0
        print(worker.pid)


if __name__ == "__main__":
    main(sys.argv[1])
