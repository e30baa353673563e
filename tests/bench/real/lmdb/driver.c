/* Updates, look-ups and range scans in an LMDB database that is never synced. argv: key-size keys
 * transactions */
#include "../../workloads/workload.h"
#include <lmdb.h>
#include <unistd.h>

static void check(int status)
{
    if (status) {
        fprintf(stderr, "%s\n", mdb_strerror(status));
        exit(1);
    }
}

int main(int argc, char **argv)
{
    uint64_t words[8] = {0}, seed = 1, sum = 0;
    if (argc != 4 || (size_t)arg(argv, 1) > sizeof words)
        return 2;
    size_t key_size = arg(argv, 1), keys = arg(argv, 2);
    char path[] = "/tmp/lmdb-bench-XXXXXX";
    MDB_env *environment;
    close(mkstemp(path));
    check(mdb_env_create(&environment));
    check(mdb_env_set_mapsize(environment, 256 << 20));
    check(mdb_env_open(environment, path, MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0600));
    unlink(path);
    for (long round = arg(argv, 3); round > 0; round--) {
        MDB_txn *transaction;
        MDB_dbi table;
        MDB_cursor *cursor;
        check(mdb_txn_begin(environment, NULL, 0, &transaction));
        check(mdb_dbi_open(transaction, NULL, 0, &table));
        check(mdb_cursor_open(transaction, table, &cursor));
        for (int operation = 0; operation < 50000; operation++) {
            words[0] = next_random(&seed) % keys * 0x9e3779b97f4a7c15;
            MDB_val key = {key_size, words}, value = {sizeof sum, &sum};
            if (operation % 8 == 0) {
                check(mdb_put(transaction, table, &key, &value, 0));
                continue;
            }
            int status = mdb_cursor_get(cursor, &key, &value, MDB_SET_RANGE);
            for (int row = 0; row < 4 && !status;
                 row++, status = mdb_cursor_get(cursor, &key, &value, MDB_NEXT))
                sum = sum * 31 + *(uint8_t *)value.mv_data + *(uint8_t *)key.mv_data;
        }
        check(mdb_txn_commit(transaction));
    }
    mdb_env_close(environment);
    print_checksum(&sum, sizeof sum);
}
