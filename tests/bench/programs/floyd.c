// All shortest paths of a dense graph, by Floyd and Warshall's algorithm.
#include "lap.h"

struct graph {
    int nodes;
    int* distance;
};

void shortest_paths(struct graph* graph) {
    int n = graph->nodes;
    int* d = graph->distance;
    for (int k = 0; k < n; k++) {
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < n; j++) {
                int through = d[i * n + k] + d[k * n + j];
                d[i * n + j] = through < d[i * n + j] ? through : d[i * n + j];
            }
        }
    }
}

int main(int argc, char** argv) {
    int nodes = lap_setting(argc, argv, 1);
    int graphs = lap_setting(argc, argv, 2);
    size_t bytes = nodes * nodes * sizeof(int);
    int* roads = malloc(bytes);
    struct graph graph = {nodes, malloc(bytes)};
    uint64_t seed = 1;
    for (int i = 0; i < nodes * nodes; i++)
        roads[i] = 1 + lap_random(&seed) % 1000;

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        for (int i = 0; i < graphs; i++) {
            memcpy(graph.distance, roads, bytes);
            for (int shortcut = 0; shortcut < 20; shortcut++)
                graph.distance[lap_random(&lap) % (nodes * nodes)] = 1;
            shortest_paths(&graph);
            sum = lap_checksum(sum, graph.distance, bytes);
        }
        lap_answer(sum);
    }
}
