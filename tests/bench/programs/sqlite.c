// A shop's order database in memory: look-ups, reports and updates through prepared statements.
#include "lap.h"

#include <sqlite3.h>

enum { LOOKUP, HISTORY, INSERT, UPDATE, DELETE, REPORT, SEARCH, STATEMENTS };

static const char* const statement_text[STATEMENTS] = {
    [LOOKUP] = "SELECT name, city, balance FROM customers WHERE id = ?1",
    [HISTORY] = "SELECT o.id, p.title, o.quantity * p.price AS total FROM orders o "
                "JOIN products p ON p.id = o.product WHERE o.customer = ?1 ORDER BY total DESC, o.id LIMIT 5",
    [INSERT] = "INSERT INTO orders(customer, product, quantity) VALUES (?1, ?1 * 7 % 500 + 1, ?1 % 9 + 1)",
    [UPDATE] = "UPDATE customers SET balance = balance + 17 WHERE id BETWEEN ?1 AND ?1 + 4",
    [DELETE] = "DELETE FROM orders WHERE customer = ?1 AND quantity > 7",
    [REPORT] = "SELECT c.city, count(*), sum(o.quantity) FROM customers c JOIN orders o ON o.customer = c.id "
               "WHERE c.id BETWEEN ?1 AND ?1 + 40 GROUP BY c.city ORDER BY c.city",
    [SEARCH] = "SELECT count(*), max(upper(name)) FROM customers "
               "WHERE id BETWEEN ?1 AND ?1 + 300 AND name LIKE '%7%' AND balance > 200",
};

static const char schema[] =
    "PRAGMA temp_store = MEMORY;"
    "CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, city TEXT, balance INTEGER);"
    "CREATE TABLE products(id INTEGER PRIMARY KEY, title TEXT, price INTEGER);"
    "CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, product INTEGER, quantity INTEGER);"
    "CREATE INDEX orders_by_customer ON orders(customer);"
    "CREATE VIEW numbers AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n;"
    "INSERT INTO products SELECT i, 'product ' || i, i * 37 %% 900 + 100 FROM numbers LIMIT 500;"
    "INSERT INTO customers SELECT i, 'customer ' || (i * 7919 %% 100003), 'city ' || (i * 31 %% 23),"
    "  i * 613 %% 1000 FROM numbers LIMIT %d;"
    "INSERT INTO orders SELECT i, i * 48271 %% 1000003 %% %d + 1, i * 131 %% 500 + 1, i * 17 %% 9 + 1"
    "  FROM numbers LIMIT %d;";

static sqlite3* db;
static sqlite3_stmt* statements[STATEMENTS];

static void expect(int status, int wanted) {
    if (status != wanted) {
        fprintf(stderr, "sqlite: %s\n", sqlite3_errmsg(db));
        exit(1);
    }
}

static void execute(const char* sql) {
    expect(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
}

static uint64_t query(int which, int key, uint64_t sum) {
    sqlite3_stmt* statement = statements[which];
    sqlite3_bind_int(statement, 1, key);
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        for (int column = 0; column < sqlite3_column_count(statement); column++) {
            const unsigned char* text = sqlite3_column_text(statement, column);
            sum = lap_checksum(sum, text, sqlite3_column_bytes(statement, column));
        }
    }
    expect(status, SQLITE_DONE);
    sqlite3_reset(statement);
    return sum;
}

static uint64_t handle_request(int customers, uint64_t* random, uint64_t sum) {
    static const int mix[] = {LOOKUP,  LOOKUP, LOOKUP, LOOKUP, LOOKUP, LOOKUP, HISTORY, HISTORY,
                              HISTORY, INSERT, INSERT, UPDATE, UPDATE, DELETE, REPORT,  SEARCH};
    for (int i = 0; i < 16; i++) {
        int which = mix[lap_random(random) % 16];
        sum = query(which, (int)(lap_random(random) % customers) + 1, sum);
    }
    return sum;
}

int main(int argc, char** argv) {
    int customers = lap_setting(argc, argv, 1);
    int orders = lap_setting(argc, argv, 2);
    int requests = lap_setting(argc, argv, 3);

    expect(sqlite3_open(":memory:", &db), SQLITE_OK);
    char* setup = sqlite3_mprintf(schema, customers, customers, orders);
    execute(setup);
    sqlite3_free(setup);
    for (int i = 0; i < STATEMENTS; i++)
        expect(sqlite3_prepare_v2(db, statement_text[i], -1, &statements[i], NULL), SQLITE_OK);

    lap_ready();
    for (uint64_t lap; lap_next(&lap);) {
        uint64_t sum = 0;
        execute("BEGIN");
        for (int i = 0; i < requests; i++)
            sum = handle_request(customers, &lap, sum);
        execute("ROLLBACK"); // Every lap starts from the same rows.
        lap_answer(sum);
    }
    for (int i = 0; i < STATEMENTS; i++)
        sqlite3_finalize(statements[i]);
    sqlite3_close(db);
}
