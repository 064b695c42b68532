#include "halod/daemon.hpp"

int main(int argc, char** argv) {
    return halo::run_daemon(argc, argv);
}
