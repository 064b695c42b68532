// Writes out the registers of each thread that it is run on.

#include "bpf/processor.h"

SEC("iter/task")
int write_registers(struct bpf_iter__task* context) {
    struct task_struct* task = context->task;
    if (!task)
        return 0;
    const struct halo_registers registers = user_registers(task);
    bpf_seq_write(context->meta->seq, &registers, sizeof registers);
    return 0;
}
