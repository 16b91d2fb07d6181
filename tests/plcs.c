/* Plain Modbus TCP servers on libmodbus, for tests and benchmarks: six coils and one discrete input.
 *
 *     plcs COUNT REGISTERS [PORT]
 *
 * It prints "ports P...", and then "PLC COIL VALUE SECONDS" for each coil that a write changes,
 * with the time at which the request was read. It reads "reset PLC VALUE" from standard input.
 */
#include <arpa/inet.h>
#include <modbus/modbus.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum { COILS = 6, INPUT = 0, LISTENER = 1, CLIENT = 2 };

static int poller;

static void watch(int socket, uint64_t kind, uint64_t plc) {
    struct epoll_event event = {EPOLLIN, {.u64 = kind << 48 | plc << 32 | socket}};
    epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event);
}

static void serve(modbus_t *server, modbus_mapping_t *memory, int socket, int plc) {
    uint8_t request[MODBUS_TCP_MAX_ADU_LENGTH], before[COILS];
    struct timespec now;
    modbus_set_socket(server, socket);
    int length = modbus_receive(server, request);
    clock_gettime(CLOCK_REALTIME, &now);
    if (length < 0) {
        close(socket);
        return;
    }
    memcpy(before, memory->tab_bits, COILS);
    modbus_reply(server, request, length, memory);
    for (int coil = 0; coil < COILS; coil++)
        if (before[coil] != memory->tab_bits[coil])
            printf("%d %d %d %ld.%09ld\n", plc, coil, memory->tab_bits[coil], now.tv_sec, now.tv_nsec);
}

int main(int count, char **arguments) {
    int plcs = atoi(arguments[1]), registers = atoi(arguments[2]);
    modbus_t *server = modbus_new_tcp("127.0.0.1", count > 3 ? atoi(arguments[3]) : 0);
    modbus_mapping_t **memories = calloc(plcs, sizeof *memories);
    signal(SIGPIPE, SIG_IGN);
    setvbuf(stdin, NULL, _IONBF, 0);
    setvbuf(stdout, NULL, _IOLBF, 0);
    poller = epoll_create1(0);
    watch(STDIN_FILENO, INPUT, 0);
    printf("ports");
    for (int plc = 0; plc < plcs; plc++) {
        struct sockaddr_in address;
        socklen_t size = sizeof address;
        int listener = modbus_tcp_listen(server, 8);
        if (listener < 0) return 1;
        getsockname(listener, (struct sockaddr *)&address, &size);
        printf(" %d", ntohs(address.sin_port));
        memories[plc] = modbus_mapping_new(COILS, 1, registers, 0);
        watch(listener, LISTENER, plc);
    }
    printf("\n");
    for (struct epoll_event event;;) {
        if (epoll_wait(poller, &event, 1, -1) < 1) continue;
        int kind = event.data.u64 >> 48, plc = event.data.u64 >> 32 & 0xffff, value;
        int socket = (int)event.data.u64;
        char line[64];
        if (kind == LISTENER) {
            watch(accept(socket, NULL, NULL), CLIENT, plc);
        } else if (kind == CLIENT) {
            serve(server, memories[plc], socket, plc);
        } else if (fgets(line, sizeof line, stdin) && sscanf(line, "reset %d %d", &plc, &value) == 2) {
            memories[plc]->tab_input_bits[0] = value;
        } else {
            return 0;
        }
    }
}
