// A JSON service: parses a list of users, filters and annotates it, and prints the reply.
#include "lap.h"

#include <cJSON.h>

enum { DOCUMENTS = 16, LONGEST_USER = 512 };

static char* write_document(int users, uint64_t seed) {
    static const char* const roles[] = {"reader", "editor", "owner", "guest"};
    char* text = malloc(users * LONGEST_USER + 3);
    char* end = stpcpy(text, "[");
    for (int i = 0; i < users; i++) {
        unsigned r = (unsigned)lap_random(&seed);
        end += snprintf(end, LONGEST_USER,
                        "%s\n  {\"name\": \"user %u\", \"email\": \"u%x@example.org\", \"active\": %s,\n"
                        "   \"address\": {\"street\": \"%u High Street\", \"city\": \"Z\\u00fcrich\"},\n"
                        "   \"note\": \"asked for \\\"express\\\" delivery\\nand a paper invoice\",\n"
                        "   \"roles\": [\"member\", \"%s\"], \"manager\": null, \"score\": %u}",
                        i ? "," : "", r % 9973, r, r % 5 ? "true" : "false", r % 300, roles[r >> 30],
                        r / 7 % 100);
    }
    memcpy(end, "]", 2);
    return text;
}

static uint64_t handle_request(const char* text, int least_score, uint64_t sum) {
    cJSON* users = cJSON_Parse(text);
    if (!users) {
        fprintf(stderr, "cjson: cannot parse a request\n");
        exit(1);
    }
    cJSON* reply = cJSON_CreateArray();
    cJSON* user;
    cJSON_ArrayForEach(user, users) {
        double score = cJSON_GetNumberValue(cJSON_GetObjectItem(user, "score"));
        if (cJSON_IsTrue(cJSON_GetObjectItem(user, "active")) && score >= least_score) {
            cJSON* copy = cJSON_Duplicate(user, true);
            cJSON_DeleteItemFromObject(copy, "score");
            cJSON_AddStringToObject(copy, "tier", score > 80 ? "gold" : "standard");
            cJSON_AddItemToArray(reply, copy);
        }
    }
    char* printed = cJSON_PrintUnformatted(reply);
    sum = lap_checksum(sum, printed, strlen(printed));
    cJSON_free(printed);
    cJSON_Delete(reply);
    cJSON_Delete(users);
    return sum;
}

int main(int argc, char** argv) {
    int users = lap_setting(argc, argv, 1);
    int requests = lap_setting(argc, argv, 2);
    char* documents[DOCUMENTS];
    for (int i = 0; i < DOCUMENTS; i++)
        documents[i] = write_document(users, i);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        for (int i = 0; i < requests; i++)
            sum = handle_request(documents[i % DOCUMENTS], (int)(lap_random(&lap) % 50), sum);
        lap_answer(sum);
    }
}
