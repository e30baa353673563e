/* Load a table into an in-memory SQLite database and run analytic queries on it. Usage: prog ROWS ROUNDS */
#include "../driver.h"

#include "sqlite3.h"

static int add_row(void *sum, int count, char **values, char **names)
{
    for (int i = 0; i < count; i++)
        *(uint64_t *)sum = fold(*(uint64_t *)sum, values[i], strlen(values[i]));
    return 0;
}

static const char *const queries[] = {
    "SELECT sum(price * discount) FROM item WHERE day BETWEEN 300 AND 1400 AND discount > 3 AND quantity < "
    "24",
    "SELECT flag, sum(quantity), avg(price), count(*) FROM item WHERE day < 900 GROUP BY flag",
    "SELECT count(*), sum(i.price) FROM item i JOIN part p ON p.id = i.part WHERE p.name LIKE '%7a%'",
    "SELECT part, price FROM item ORDER BY price DESC, id LIMIT 10"};

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    sqlite3 *db;
    sqlite3_stmt *insert;
    if (sqlite3_open(":memory:", &db) ||
        sqlite3_exec(db,
                     "CREATE TABLE item(id INTEGER PRIMARY KEY, part, day, quantity, discount, flag, price);"
                     "CREATE TABLE part(id INTEGER PRIMARY KEY, name);"
                     "WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 4999)"
                     "  INSERT INTO part SELECT i, printf('part %x', i * 2654435761) FROM n; BEGIN",
                     NULL, NULL, NULL) ||
        sqlite3_prepare_v2(db, "INSERT INTO item VALUES(NULL, ?, ?, ?, ?, ?, ?)", -1, &insert, NULL))
        return 1;
    for (int row = atoi(argv[1]); row > 0; row--) {
        static const int ranges[] = {5000, 2500, 50, 11, 4};
        for (int i = 0; i < 5; i++)
            sqlite3_bind_int(insert, i + 1, next() % ranges[i]);
        sqlite3_bind_double(insert, 6, next() % 1000000 / 100.0);
        if (sqlite3_step(insert) != SQLITE_DONE || sqlite3_reset(insert))
            return 1;
    }
    if (sqlite3_exec(db, "COMMIT", NULL, NULL, NULL))
        return 1;
    uint64_t sum = 0;
    for (int round = atoi(argv[2]); round > 0; round--)
        for (int q = 0; q < 4; q++)
            if (sqlite3_exec(db, queries[q], add_row, &sum, NULL))
                return 1;
    printf("%016llx\n", (unsigned long long)sum);
    return 0;
}
