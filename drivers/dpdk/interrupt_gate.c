#include "dpdk/interrupt_gate.h"

#include <pthread.h>
#include <rte_interrupts.h>
#include <semaphore.h>
#include <sys/eventfd.h>

/* There is one interrupt thread, so there is one gate. */
static struct {
    bool is_shut, is_requested;
    struct rte_intr_handle *handle;
    sem_t arrived, admitted;
    pthread_t thread;
} gate;

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue; /* interrupted by a signal */
}

/* Our descriptor is always ready, so the thread comes here once in each round of its loop. */
static void stand_at_gate(void *unused)
{
    (void)unused;
    gate.thread = pthread_self();
    sem_post(&gate.arrived);
    wait_for(&gate.admitted);
}

bool interrupt_gate_shut(void)
{
    if (gate.is_shut)
        return true;
    sem_init(&gate.arrived, 0, 0);
    sem_init(&gate.admitted, 0, 0);
    int always_ready = eventfd(1, EFD_CLOEXEC);
    gate.handle = rte_intr_instance_alloc(RTE_INTR_INSTANCE_F_PRIVATE);
    if (always_ready < 0 || !gate.handle || rte_intr_fd_set(gate.handle, always_ready) ||
        rte_intr_type_set(gate.handle, RTE_INTR_HANDLE_EXT) ||
        rte_intr_callback_register(gate.handle, stand_at_gate, NULL))
        return false;
    wait_for(&gate.arrived);
    /* It runs only while the worker waits for it, so the worker's cores are sure to be free. */
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof(cores), &cores) == 0)
        pthread_setaffinity_np(gate.thread, sizeof(cores), &cores);
    gate.is_shut = true;
    return true;
}

void interrupt_gate_request(void)
{
    gate.is_requested = true;
}

void interrupt_gate_admit(void)
{
    if (!gate.is_requested)
        return;
    gate.is_requested = false;
    /* Twice, since the gate may come before other descriptors in a round. */
    for (int round = 0; round < 2; round++) {
        sem_post(&gate.admitted);
        wait_for(&gate.arrived);
    }
}
